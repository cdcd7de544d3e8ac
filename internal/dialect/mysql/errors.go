package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/levada-flow/levada/internal/dialect"
)

// The server's error numbers that the code tells apart.
const (
	errSortAborted      = 1028
	errServerFull       = 1040
	errDatabaseDenied   = 1044
	errLoginDenied      = 1045
	errNoDatabase       = 1049
	errNoSuchSession    = 1094
	errKillDenied       = 1095
	errUserFull         = 1203
	errLockTimeout      = 1205
	errUserLimit        = 1226
	errReadingLog       = 1236
	errSubqueryRows     = 1242
	errNotPreparable    = 1295
	errInterrupted      = 1317
	errTableChanged     = 1412
	errNoEvents         = 1577
	errConnectionKilled = 1927
)

// causes holds the numbers whose SQLSTATE does not tell the cause.
var causes = map[dialect.Cause][]uint16{
	dialect.Duplicate: {1022, 1062, 1169, 1586, 1859},
	dialect.Missing:   {1049, 1051, 1146},
	dialect.Denied: {
		1044, 1045, 1142, 1143, 1227, 1370, // privileges
		1036, 1290, 1792, 1836, // read-only
	},
	dialect.BadData: {
		1118, 1153, 1301, // too large
		1300, 1366, 1977, 3854, // not in the character set
		1364, 1369, 1423, 1526, 1644, 1748, 3819, // no default, a check, no partition, a trigger
		3643, 3751, 3752, 3903, 3904, 3906, 3907, // an SRID, a functional index
	},
	dialect.BadStatement: {1052}, // an ambiguous name, with the SQLSTATE of a constraint
	dialect.Transient: {
		1020, 1205, 1206, 1213, 1613, 1614, 3058, 3101, 3572, // locks and conflicts
		1021, 1030, 1037, 1038, 1041, 1114, 1135, 1197, 1461, 1637, // disk, memory, limits
		errServerFull, errUserFull, errUserLimit,
		errSortAborted, 1053, errInterrupted, errConnectionKilled, 1969, 3024, 3032, 4031, // killed, timed out, going down
		1180, 1181, errTableChanged, 1615, // a failed commit or rollback, concurrent DDL
	},
}

func causeOf(number uint16, state string, otherwise dialect.Cause) dialect.Cause {
	if strings.HasPrefix(state, "45") {
		// A trigger's SIGNAL, which may carry any number.
		return dialect.BadData
	}
	for cause, numbers := range causes {
		if slices.Contains(numbers, number) {
			return cause
		}
	}
	switch class := state[:min(2, len(state))]; {
	case class == "01" || class == "22" || class == "23" || class == "44":
		return dialect.BadData
	case class == "08" || class == "40" || class == "70" || number < 1000: // the last are the system's
		return dialect.Transient
	}
	return otherwise
}

// refusal is an error or a warning from the server.
type refusal struct {
	number  uint16
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("%s (error %d)", r.message, r.number) }

// hasNumber reports whether err is the server's, with one of these numbers.
func hasNumber(err error, numbers ...uint16) bool {
	if raw, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return slices.Contains(numbers, raw.Number)
	}
	known, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(numbers, known.number)
}

var (
	// A row's number counts within a statement, which means nothing to the user.
	rowNumber = regexp.MustCompile(` at row \d+\.?$`)
	// The column comes first or last, since the middle may quote a value.
	columnNamed = regexp.MustCompile(`(?s)^(?:Column|Field) '(.+)' (?:cannot|doesn't)` +
		"|^.* column (?:'(.+)'|`.*`\\.`(.+)`)$" +
		`|^Invalid JSON text: .* column '.*?\.(.+)'\.$`)
)

func serverError(number uint16, state, message string, otherwise dialect.Cause) *dialect.Error {
	message = strings.ToValidUTF8(rowNumber.ReplaceAllString(message, ""), "?")
	err := &dialect.Error{Cause: causeOf(number, state, otherwise), Err: &refusal{number, message}}
	if match := columnNamed.FindStringSubmatch(message); match != nil && err.Cause == dialect.BadData {
		err.Column = cmp.Or(match[1:]...)
	}
	return err
}

// connectError is Transient if the server was not reached or was too busy, and
// Unusable if it and we could not agree.
func connectError(address string, err error) error {
	cause := dialect.Unusable
	refused, fromServer := errors.AsType[*gomysql.MySQLError](err)
	network, fromNetwork := errors.AsType[*net.OpError](err)
	_, stalled := errors.AsType[*dialect.Error](err)
	hint := dialect.CertificateHint(err)
	switch {
	case fromServer:
		if causeOf(refused.Number, string(refused.SQLState[:]), cause) == dialect.Transient && refused.Number != 1251 { // no common way to log in
			return dialect.Errorf(dialect.Transient, "connect to %s: %w", address, refused)
		}
		hint = loginHint(refused)
	case fromNetwork && network.Op != "remote error", stalled, // that Op is a TLS alert
		errors.Is(err, gomysql.ErrInvalidConn), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF),
		err.Error() == "bad connection": // the driver does not export this one
		cause = dialect.Transient
	}
	text := strings.TrimPrefix(err.Error(), "dial tcp "+address+": connect: ")
	return dialect.Errorf(cause, "connect to %s: %s%s", address, text, cmp.Or(hint, dialect.DialHint(err)))
}

func loginHint(refused *gomysql.MySQLError) string {
	switch {
	case refused.Number == errNoDatabase:
		return dialect.NoDatabaseHint
	case refused.Number == errDatabaseDenied:
		return "; check the database's name, and grant the user privileges on it"
	case refused.Number != errLoginDenied:
		return ""
	case strings.HasSuffix(refused.Message, "(using password: NO)"):
		return dialect.NoPasswordHint
	}
	return dialect.WrongPasswordHint + ", and that the user may connect from this host"
}

func badValue(column string, why error) error {
	return &dialect.Error{Cause: dialect.BadData, Column: column, Err: why}
}
