package open

import (
	neturl "net/url"
	"regexp"
	"slices"
	"strings"
)

// These are the parameters that hold no secret. Some name a file that does.
var (
	mysqlHarmless     = strings.Fields("socket tls")
	oracleHarmless    = strings.Fields("sid instance schema wallet tls encryption lob_fetch policies")
	sqlServerHarmless = []string{
		"database", "instance", "encrypt", "trustservercertificate", "certificate", "hostnameincertificate", "applicationintent", "app name",
	}
	// PostgreSQL takes any other name for a setting of the session, and an application's own may hold a key.
	postgresHarmless = strings.Fields(`
		host port dbname database user passfile service servicefile connect_timeout target_session_attrs options
		ssl sslmode sslkey sslcert sslcertmode sslrootcert sslnegotiation sslsni sslcompression
		gssencmode krbspn krbsrvname channel_binding require_auth min_protocol_version max_protocol_version
		keepalives keepalives_count keepalives_idle keepalives_interval tcp_user_timeout
		application_name fallback_application_name client_encoding datestyle intervalstyle timezone
		search_path role session_replication_role row_security synchronous_commit
		default_transaction_read_only default_transaction_isolation default_tablespace temp_tablespaces
		statement_timeout lock_timeout transaction_timeout idle_in_transaction_session_timeout idle_session_timeout
		work_mem maintenance_work_mem temp_buffers jit max_parallel_workers_per_gather endpoint`)
)

// WithoutPassword returns a URL that means the same once it has the password, and holds no secret.
// It is empty if there is none: the URL is malformed, or has a parameter that may be a secret.
func WithoutPassword(url string) string {
	if Check(url) != nil {
		return ""
	}
	e, _, _ := find(url)
	if indirect, _ := isIndirect(url); indirect || e.file {
		return url
	}
	scheme, login, address := splitLogin(url)
	address, query, _ := strings.Cut(address, "?")
	if user, _, _ := strings.Cut(login, ":"); user != "" {
		address = user + "@" + address
	}
	// They stay as they were spelled, since the dialects read "+" differently.
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		name, _ = neturl.QueryUnescape(name)
		switch name = strings.ToLower(strings.TrimSpace(name)); {
		case parameter == "" || name == "password":
		case !e.isHarmless(name) || name == "options" && !e.areHarmless(value):
			return ""
		default:
			kept = append(kept, parameter)
		}
	}
	return strings.TrimSuffix(scheme+address+"?"+strings.Join(kept, "&"), "?")
}

func (e engine) isHarmless(name string) bool { return slices.Contains(e.harmless, name) }

// serverSwitch is one of PostgreSQL's options: -c NAME=VALUE or --NAME=VALUE, in which a backslash escapes.
var serverSwitch = regexp.MustCompile(`(?s)(?:-c\s*|--)?((?:\\.|[^\s\\])+)`)

func (e engine) areHarmless(switches string) bool {
	text, err := neturl.PathUnescape(switches)
	return err == nil && !slices.ContainsFunc(serverSwitch.FindAllStringSubmatch(text, -1), func(found []string) bool {
		name, _, _ := strings.Cut(found[1], "=")
		name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
		return name == "options" || !e.isHarmless(name)
	})
}
