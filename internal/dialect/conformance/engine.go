package conformance

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// engine is what the suite must know about a database. Its SQL may hold {{WORD}} and {{table}}.
type engine struct {
	// prelude goes before statements that store the literals below.
	prelude  string
	types    []typeCase
	refusals []refusal
	keys     []keyCase
	// words replace those of sharedWords.
	words map[string]string
	// hex spells the bytes of the text @ in UTF-8, in upper case. It may be empty.
	hex string
	// slow takes minutes to give its one row, and brief a second.
	slow, brief string
	// failing gives rows of the table {{numbers}}, and then an error.
	failing string
	// settle is how old a table must be for a snapshot to read it.
	settle time.Duration
	// own has the checks of what only this engine has, by name. It may be nil.
	own map[string]func(*suite)

	// The rest is only for tests, whose user is an ordinary one. Each may be empty.

	// denied reads what the user may not.
	denied string
	// viewGrant gives the user @ the right to share a snapshot.
	viewGrant string
	// cipher shows the connection's TLS cipher.
	cipher string
	// lazyCommits are server settings under which a commit is answered before it is written.
	lazyCommits map[string]string
	// oneConnection limits the user @ to one connection.
	oneConnection string
}

// sharedWords are the parts of the suite's SQL that some engines spell otherwise.
var sharedWords = map[string]string{
	// Both integers are read as an Int, and {{BIGINT}} holds all 64 bits, in any kind.
	"INT": "INT", "BIGINT": "BIGINT", "DOUBLE": "DOUBLE PRECISION",
	// {{SHORT}} has nine characters. {{PHRASE}} and {{OCTETS}} hold a hundred or more, of any kind, and can be compared.
	"SHORT": "VARCHAR(9)", "PHRASE": "TEXT", "OCTETS": "BLOB",
	// These have no small limit. {{SIZE}} is the function that counts the bytes of {{BYTES}}.
	"TEXT": "TEXT", "BYTES": "BLOB", "SIZE": "octet_length",
	// {{IDENTITY}} defines a key that the server generates, and {{AREA}} a column that it computes from w.
	"IDENTITY": "INTEGER PRIMARY KEY", "AREA": "INT GENERATED ALWAYS AS (w * w) STORED",
	// {{DEFERRED}} ends a foreign key that waits for the commit, where there is one.
	"DEFERRED": "DEFERRABLE INITIALLY DEFERRED",
	// {{DUAL}} ends a query of no table, {{PAST_LOCKS}} follows a table whose locked
	// rows are to be passed over, and {{PURGE}} ends a DROP TABLE.
	"DUAL": "", "PAST_LOCKS": "", "PURGE": "",
	// {{EXACT}} ends a literal that is to be a double, and {{DAY}} goes before that of a date.
	"EXACT": "e0", "DAY": "",
}

// fill puts s in the place of each @. An empty pattern is "@".
func fill(pattern, s string) string { return strings.ReplaceAll(cmp.Or(pattern, "@"), "@", s) }

// engines is by dialect.Syntax.Engine. Each engine's file adds its own.
var engines = map[string]*engine{}

// typeCase is a column type at its edges. NULL is added to each.
type typeCase struct {
	sql string
	// show spells the column @ so that different values differ. Empty means @.
	show  string
	cells []cell
	// respells marks a type that reads text by rules of its own, and twin one
	// that stores values just as an earlier type does.
	respells, twin bool
	// on, if it is not nil, tells the servers that have the type.
	on func(schema.Server) bool
}

// cell is a literal and the value that reading it gives.
type cell struct {
	literal string
	want    record.Value
}

// refusal is a value that a column cannot hold exactly.
type refusal struct {
	sql   string
	value record.Value
}

// keyCase is a key of one or more columns, and rows whose keys all differ.
type keyCase struct {
	// setup makes what the types need. A server that refuses it is spared the case.
	setup       string
	types, rows []string
	on          func(schema.Server) bool
}

var (
	null = record.Value{}
	// anyForm leaves the kind to the dialect; the value must still come back.
	anyForm = record.Value{Kind: record.Unchanged}

	text    = value.Text
	integer = value.Int
	float   = value.Float64
)

func decimal(s string) record.Value { return record.Value{Kind: record.Decimal, Bytes: []byte(s)} }
func blob(s string) record.Value    { return record.Value{Kind: record.Bytes, Bytes: []byte(s)} }
func uuid(s string) record.Value    { return record.Value{Kind: record.UUID, Bytes: []byte(s)} }

// The calendar here is the standard library's, so that it checks ours.

func timestamp(year, month, day, hour, minute, second, micros int) record.Value {
	at := time.Date(year, time.Month(month), day, hour, minute, second, micros*1000, time.UTC)
	return record.Value{Kind: record.Timestamp, Int: at.UnixMicro()}
}

func instant(year, month, day, hour, minute, second, micros int) record.Value {
	return record.Value{Kind: record.Instant, Int: timestamp(year, month, day, hour, minute, second, micros).Int}
}

func clock(hour, minute, second, micros int) record.Value {
	return record.Value{Kind: record.Time, Int: timestamp(1970, 1, 1, hour, minute, second, micros).Int}
}

func date(year, month, day int) record.Value {
	return record.Value{Kind: record.Date, Int: time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / 86400}
}

// awkwardTexts resemble NULL, or the syntax of SQL and of bulk loads.
var awkwardTexts = []string{
	"", " ", "NULL", "null", `\N`, `\.`, "a\tb\r\n\\.\n", `tail\`, `\\`, `o'k "q" ,;`, "?", "$1 :a -- /* #", "%_",
	"\x1a\x08\x7f", " both ends  ", "007", "é ж 中 😀", "e\u0301", "\ufeffmark",
}

// textCells makes a cell of each awkward text and of more. Its literal is the
// text's bytes in hexadecimal, between before and after.
func textCells(before, after string, more ...string) (cells []cell) {
	for _, s := range slices.Concat(awkwardTexts, more) {
		cells = append(cells, cell{before + hex.EncodeToString([]byte(s)) + after, text(s)})
	}
	return cells
}

// Keys that are spelled alike everywhere.
var (
	integerKeys = []string{"5", "-9223372036854775808", "9223372036854775807", "9223372036854775806", "0", "-1", "10"}
	wordKeys    = []string{"'9z', 1", "'ant', 1", "'ANT', 2", "'ant', 3", "'Bee', 1", "'éel', 1", "'fox', 1", "'o''k', 1", "'Yak', 1", "'_x', 1", "'', 1", "'?', 1", "'😀', 1"}
	uuidKeys    = []string{
		"'01020304-0506-1708-890a-0b0c0d0e0f10'", "'ff000000-0000-1000-8000-000000000001'",
		"'00000000-0000-0000-0000-000000000000'", "'7f000000-ffff-4fff-bfff-ffffffffffff'",
	}
	dateKeys      = []string{"'2024-02-29'", "'1000-01-01'", "'9999-12-31'", "'1969-12-31'", "'1970-01-01'"}
	timestampKeys = []string{"'2023-10-29 01:30:00'", "'2023-10-29 00:30:00'", "'2023-10-29 00:30:00.000001'", "'2023-10-29 00:29:59.999999'", "'2023-03-26 02:30:00'"}
	decimalKeys   = []string{"12345678901234567890.000000000002", "12345678901234567890.000000000001", "-0.000000000001", "0", "9.5", "10"}
	floatKeys     = []string{"0.1", "0.3", "-1e30", "1e-30", "16777216", "1.2345678"}
	compositeKeys = []string{
		"2, 'a', '2020-01-01'", "1, 'b', '2020-01-01'", "1, 'a', '2020-01-02'", "1, 'a', '2020-01-01'", "1, 'c', '2019-01-01'", "-1, 'z', '2021-01-01'",
	}
)
