package sqlserver

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/levada-flow/levada/internal/dialect"
)

// The severities from which an error is the server's own trouble, and from which it ends the session.
const resourceClass, fatalClass = 17, 20

const (
	// errRolledBack is the driver's own, once the server has rolled back ours.
	errRolledBack  = 0
	errOrderInView = 1033
	errCannotOpen  = 4060
	firstUserError = 50000
)

var serverFullErrors = []int32{10928, 10929, 17809}

// passingLoginErrors are those of a server or a database that is starting, moving or full.
var passingLoginErrors = slices.Concat(serverFullErrors, []int32{
	921, 922, 924, 927, 942, 952, 976, 978, 983, 4221, 6005, 17142, 18401,
	40143, 40197, 40501, 40540, 40613, 42108, 42109, 49918, 49919, 49920,
})

var causes = sortByNumber(map[dialect.Cause][]int32{
	dialect.Duplicate: {1505, 2601, 2627},
	dialect.BadData: {
		220, 232, 233, 235, 241, 242, 244, 245, 248, 293, 294, 295, 296, 298, 511, 512, 513, 515, 517, 535, 537, 547, 548, 550,
		1946, 2628, 3609, 3616, 3623, 4815, 4863, 4864, 4869, 6522, 8023, 8114, 8115, 8134, 8152, 8169, 8170, 9803, 9813, 13609, 33504,
	},
	dialect.Missing: {208, 3701, 4902, 5313},
	dialect.Denied:  {229, 230, 262, 297, 300, 916, 1088, 2557, 2760, 3906, 4701, 4834, 6102, 8104, 15151, 15247},
	dialect.Transient: slices.Concat(passingLoginErrors, []int32{
		errRolledBack, 596, 601, 1204, 1205, 1222, 2801, 3902, 3903, 3930, 3931, 3940, 3941, 3947, 3948, 3949, 3950, 3953, 3956, 3957,
		3960, 3971, 3998, 6401, 8645, 8651, 10936, 40549, 40550, 40551, 40552, 40553, 41301, 41302, 41305, 41325, 41839,
	}),
	dialect.Unusable: {3952, 40544},
	dialect.ViewLost: {3958, 3961, 3966},
})

func sortByNumber(numbers map[dialect.Cause][]int32) map[int32]dialect.Cause {
	byNumber := map[int32]dialect.Cause{}
	for cause, some := range numbers {
		for _, number := range some {
			byNumber[number] = cause
		}
	}
	return byNumber
}

const alterHint = "if it exists, GRANT ALTER ON it, which it takes to change it, to empty it or to keep its identity values"

var hints = map[int32]string{
	1088: alterHint, 4701: alterHint, 8104: alterHint,
	297:  "GRANT VIEW SERVER STATE to the login",
	916:  "the login needs a user in that database",
	2557: "setting an identity takes the owner of the schema, or the role db_ddladmin",
	2760: "if the schema exists, GRANT ALTER ON SCHEMA::it to the user",
	3952: "run ALTER DATABASE on that database with SET ALLOW_SNAPSHOT_ISOLATION ON",
	9002: "the transaction log is full; back it up or let it grow",
}

// The session's language is pinned, so messages are in English.
var (
	deniedOnObject   = regexp.MustCompile(`^The ([A-Z ]+) permission was denied on the (?:column '.*' of the )?object '(.*)', database '.*', schema '(.*)'`)
	deniedInDatabase = regexp.MustCompile(`^([A-Z ]+) permission denied in database`)
	columnAtFault    = regexp.MustCompile(`^Cannot insert the value NULL into column '(.*?)', table |^String or binary data would be truncated in table '.*', column '(.*?)'\. Truncated`)
)

// reworded is a server's error in our words.
type reworded struct {
	text     string
	original mssql.Error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.original }

func chainOf(e mssql.Error) []mssql.Error {
	if len(e.All) == 0 {
		return []mssql.Error{e}
	}
	return e.All
}

// serverError goes by the first error that it knows: those after it mostly say what was given up.
func serverError(e mssql.Error) error {
	chain := chainOf(e)
	first, cause := chain[0], dialect.BadStatement
	for _, link := range chain {
		if known, ok := causeOf(link); ok {
			first, cause = link, known
			break
		}
	}
	sorted := &dialect.Error{Cause: cause, Err: &reworded{describeRefusal(e) + hintFor(first), e}}
	if match := columnAtFault.FindStringSubmatch(first.Message); match != nil {
		sorted.Column = match[1] + match[2]
	}
	return sorted
}

func causeOf(e mssql.Error) (dialect.Cause, bool) {
	cause, known := causes[e.Number]
	switch {
	case known:
		return cause, true
	case e.Class >= resourceClass && e.Number < firstUserError:
		return dialect.Transient, true
	case 9400 <= e.Number && e.Number < 9500, 6900 <= e.Number && e.Number < 7000: // XML that is malformed, or breaks its schema
		return dialect.BadData, true
	case e.Number >= firstUserError && e.ProcName != "": // as a trigger refuses a row
		return dialect.BadData, true
	}
	return 0, false
}

func hintFor(e mssql.Error) string {
	if match := deniedOnObject.FindStringSubmatch(e.Message); match != nil {
		return "; run GRANT " + match[1] + " ON " + quote(match[3]) + "." + quote(match[2]) + " for the user"
	}
	if match := deniedInDatabase.FindStringSubmatch(e.Message); match != nil {
		return "; run GRANT " + match[1] + " for the user"
	}
	return dialect.When(hints[e.Number] != "", "; "+hints[e.Number])
}

func describeRefusal(e mssql.Error) string {
	const most = 3
	if e.Number == errRolledBack {
		return "the server has rolled back the transaction, or failed and gave no reason"
	}
	var texts []string
	for i, link := range chainOf(e) {
		if i > 0 && link.Message == miscount { // which follows every INSERT that fails
			continue
		}
		texts = append(texts, fmt.Sprintf("%s (error %d)", strings.TrimSuffix(link.Message, "."), link.Number))
	}
	return strings.Join(texts[:min(len(texts), most)], "; ")
}

func hasNumber(err error, numbers ...int32) bool {
	e, fromServer := errors.AsType[mssql.Error](err)
	return fromServer && slices.ContainsFunc(chainOf(e), func(link mssql.Error) bool { return slices.Contains(numbers, link.Number) })
}

func badValue(column string, why error) error {
	return &dialect.Error{Cause: dialect.BadData, Column: column, Err: fmt.Errorf("column %s: %w", column, why)}
}
