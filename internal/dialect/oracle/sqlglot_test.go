package oracle

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest/golden"
)

// unreadable has what Oracle's manual allows and sqlglot 28 does not know. A clause is
// replaced, so that the rest is parsed. A statement whose replacement is empty is not parsed at all.
var unreadable = []struct{ pattern, replacement, reason string }{
	{`(\S) AS OF SCN \d+`, "$1", "it has no flashback clause"},
	{`(\S) ENABLE NOVALIDATE$`, "$1", "it has no state of a constraint"},
	{` USING INDEX \(CREATE .*\)$`, "", "it makes no index within a constraint"},
	{`INDEX "[^"]+"\.`, "INDEX ", "it takes no schema before an index's name"},
	{`INTERVAL (DAY\(\d\) TO SECOND\(\d\)|YEAR\(\d\) TO MONTH)`, "DATE", "it has no interval type with sizes"},
	{`DEFAULT ON NULL`, "DEFAULT", "it has no such default"},
	{`\) INVISIBLE`, ")", "it has no invisible column"},
	{`\(CONTENT (\S+?)( AS CLOB)?\)`, "($1)", "it has no keywords in XMLPARSE and XMLSERIALIZE"},
	{` RETURNING CLOB\)`, ")", "it has no keywords in JSON_SERIALIZE"},
	{`^ALTER (SESSION (SET|DISABLE)|SYSTEM KILL) .*`, "", "it alters neither"},
	{`^ALTER TABLE \S+ (ENABLE VALIDATE CONSTRAINT|MODIFY) .*`, "", "it changes neither a constraint's state nor an identity"},
	{`^ALTER SEQUENCE .*`, "", "it alters no sequence"},
	{`^LOCK TABLE .*`, "", "it has no such statement"},
	{`^/\* levada \*/ .*`, "", "it has no PL/SQL; the SQL in a block is parsed by itself"},
}

var (
	blockQuery   = regexp.MustCompile(`BEGIN (SELECT .*) INTO n (FROM dual);`)
	blockCommand = regexp.MustCompile(`EXECUTE IMMEDIATE (.*?); (EXCEPTION|END;$)`)
)

// sqlOfBlock returns the statements in one of our blocks.
func sqlOfBlock(block string) (statements []string) {
	if query := blockQuery.FindStringSubmatch(block); query != nil {
		statements = append(statements, query[1]+" "+query[2])
	}
	if command := blockCommand.FindStringSubmatch(block); command != nil {
		sql := ""
		for t := range tokens(command[1]) {
			if t.kind == textToken {
				sql += strings.ReplaceAll(t.text[1:len(t.text)-1], "''", "'")
			} else if t.text == "n" {
				sql += "1"
			}
		}
		statements = append(statements, sql)
	}
	return statements
}

func TestAnIndependentParserReadsOurSQL(t *testing.T) {
	all := golden.All(t)
	for _, sql := range all {
		all = append(all, sqlOfBlock(sql)...)
	}
	bad := []string{
		`SELECT FROM WHERE`, `INSERT INTO "T" ("A" VALUES (:p1)`, `CREATE TABLE "T" ("A" NUMBER(9) NOT NULL,, "B" DATE`, `SELECT 'a FROM dual`,
		`MERGE INTO "T" t USING (SELECT 1 FROM dual) s ON WHEN`, `ALTER TABLE "T" ADD CONSTRAINT "K" FOREIGN ("A") REFERS TO "P"`,
	}
	var parsed []string
	uses, cut := make([]int, len(unreadable)), 0
	for _, original := range all {
		sql := original
		for i, gap := range unreadable {
			if pattern := regexp.MustCompile("(?s)" + gap.pattern); pattern.MatchString(sql) {
				sql, uses[i] = pattern.ReplaceAllString(sql, gap.replacement), uses[i]+1
			}
		}
		if sql != "" {
			if parsed = append(parsed, sql); sql != original {
				cut++
			}
		}
	}
	for i, complaint := range golden.Parse(t, "oracle", slices.Concat(bad, parsed)) {
		if i < len(bad) && complaint == "" {
			t.Errorf("the parser takes %s", bad[i])
		} else if i >= len(bad) && complaint != "" {
			t.Errorf("%s\n%s", parsed[i-len(bad)], complaint)
		}
	}
	for i, gap := range unreadable {
		if uses[i] == 0 {
			t.Errorf("nothing needs the exception %s (%s)", gap.pattern, gap.reason)
		}
	}
	t.Logf("of %d statements, %d were parsed whole, %d without a clause, and %d not at all", len(all), len(parsed)-cut, cut, len(all)-len(parsed))
}
