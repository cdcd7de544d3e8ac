package jdbc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dialect/open"
)

var cases = []struct{ jdbc, url, login, problem string }{
	{jdbc: "jdbc:postgresql://db:5433/shop", url: "postgres://db:5433/shop"},
	{jdbc: " JDBC:postgresql:shop\n", url: "postgres://localhost/shop"},
	{jdbc: "jdbc:postgresql://a,[::1]:6/my%20shop?targetServerType=primary", url: "postgres://a,[::1]:6/my%20shop?target_session_attrs=read-write"},
	{jdbc: "jdbc:postgresql://db/shop?user=ann@corp&password=hunter2%26&ssl=true", url: "postgres://db/shop?sslmode=verify-full", login: "ann@corp/hunter2&"},
	{jdbc: "jdbc:postgresql://db/shop?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory", url: "postgres://db/shop?sslmode=require"},
	{
		jdbc: "jdbc:postgresql://db/shop?sslmode=verify-ca&sslrootcert=/no/ca.pem&currentSchema=a,b&reWriteBatchedInserts=true",
		url:  "postgres://db/shop?search_path=a,b&sslmode=verify-ca&sslrootcert=/no/ca.pem",
	},
	{jdbc: "jdbc:postgresql://db/shop?sslkey=k.pk8", url: "postgres://db/shop", problem: "option sslkey"},
	{jdbc: "jdbc:postgresql://db/shop?sslmode=strong", url: "postgres://db/shop", problem: "option sslmode"},
	{jdbc: "jdbc:postgresql://db/shop?password=a&hunter2", url: "postgres://db/shop", login: "/a", problem: "not of the form"},
	{jdbc: "jdbc:postgresql://db/shop;password=hunter2", problem: "cannot be translated"},

	{jdbc: "jdbc:mysql://ann:hunter2/@x@db/shop?useSSL=false&serverTimezone=UTC", url: "mysql://db/shop?tls=false", login: "ann/hunter2/@x"},
	{jdbc: "jdbc:mysql://ann:hunter2?x@db/shop", problem: "cannot be translated"},
	{jdbc: "jdbc:mysql://db/shop?sslMode=VERIFY_IDENTITY", url: "mysql://db/shop?tls=true"},
	{jdbc: "jdbc:mysql://db/shop?useSSL=true&requireSSL=true", url: "mysql://db/shop?tls=skip-verify"},
	{jdbc: "jdbc:mariadb://db/shop?useSsl=true", url: "mariadb://db/shop?tls=true"},
	{jdbc: "jdbc:mysql://db/shop?zeroDateTimeBehavior=convertToNull", url: "mysql://db/shop", problem: "zeroDateTimeBehavior"},
	{jdbc: "jdbc:mysql://db/shop?serverTimezone=Asia/Tokyo", url: "mysql://db/shop", problem: "serverTimezone"},
	{jdbc: "jdbc:mysql:replication://a,b/shop", url: "mysql://a/shop", problem: "failover"},

	{
		jdbc: `jdbc:sqlserver://db\inst;databaseName=shop;user=ann;password={hunter2;}}};encrypt=true;trustServerCertificate=true;`,
		url:  "sqlserver://db/shop?encrypt=true&instance=inst&trustservercertificate=true", login: "ann/hunter2;}",
	},
	{jdbc: "jdbc:sqlserver://;serverName=db;portNumber=14;database=shop;encrypt=false", url: "sqlserver://db:14/shop"},
	{jdbc: "jdbc:sqlserver://db:1433;databaseName=shop", url: "sqlserver://db:1433/shop?encrypt=true"},
	{jdbc: "jdbc:sqlserver://db;database=s;encrypt=strict;hostNameInCertificate=x", url: "sqlserver://db/s?encrypt=strict&hostnameincertificate=x"},
	{jdbc: "jdbc:sqlserver://db;database=s;encrypt=no;integratedSecurity=true", url: "sqlserver://db/s", problem: "integratedSecurity"},
	{jdbc: "jdbc:jtds:sqlserver://db:1433/shop;ssl=authenticate", url: "sqlserver://db:1433/shop?encrypt=true"},

	{jdbc: "jdbc:oracle:thin:@db:1521:ORCL", url: "oracle://db:1521?sid=ORCL"},
	{jdbc: "jdbc:oracle:thin:ann/hunter2@@//db:1521/pdb.corp", url: "oracle://db:1521/pdb.corp", login: "ann/hunter2@"},
	{jdbc: "jdbc:oracle:thin:@tcps://db:2484/pdb?wallet_location=/w", url: "oracle://db:2484/pdb?tls=true&wallet=/w"},
	{jdbc: "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(PROTOCOL=TCPS)(HOST=db)(PORT=2484))(CONNECT_DATA=(SERVICE_NAME=pdb)))", url: "oracle://db:2484/pdb?tls=true"},
	{jdbc: "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(HOST=a))(ADDRESS=(HOST=b))(CONNECT_DATA=(SID=x)))", url: "oracle://a:1521?sid=x", problem: "failover"},
	{jdbc: "jdbc:oracle:thin:@prod", problem: "tnsnames.ora"},

	{jdbc: "jdbc:sqlite:/var/shop.db?journal_mode=WAL", url: "sqlite:/var/shop.db"},
	{jdbc: "jdbc:sqlite::memory:", problem: "must be a file"},
	{jdbc: "jdbc:db2://db/shop:password=hunter2;", problem: "jdbc:db2 is not among"},
	{jdbc: "hunter2", problem: "no JDBC URL"},
}

func TestTranslate(t *testing.T) {
	for _, c := range cases {
		got := Translate(c.jdbc, nil)
		problems, login := strings.Join(got.Problems, "\n"), got.User+"/"+got.Password
		if got.URL != c.url || (problems == "") != (c.problem == "") || !strings.Contains(problems, c.problem) ||
			c.url != "" && strings.TrimSuffix(login, "/") != c.login || strings.Contains(fmt.Sprint(got.URL, got.Problems, got.Ignored), "hunter2") {
			t.Errorf("%s gives %+v", c.jdbc, got)
		}
		if err := open.Check(got.URL); got.URL != "" && err != nil {
			t.Errorf("%s: %v", got.URL, err)
		}
	}
}

func TestDriverPropertiesAreOptions(t *testing.T) {
	got := Translate("jdbc:mariadb://db/shop", map[string]string{"sslMode": "verify-full", "serverSslCert": "/ca.pem", "socketTimeout": "5"})
	if got.URL != "mariadb://db/shop?tls=true" || got.CAFile != "/ca.pem" || fmt.Sprint(got.Ignored, got.Problems) != "[socketTimeout] []" {
		t.Errorf("got %+v", got)
	}
}

func FuzzTranslate(f *testing.F) {
	for _, c := range cases {
		f.Add(c.jdbc)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Translate(text, nil)
		if got.URL == "" && got.Problems == nil || !strings.HasPrefix(got.URL, "sqlite:") && strings.Contains(got.URL, "@") {
			t.Errorf("got %+v", got)
		}
	})
}
