package mysql

import (
	"context"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// This file asks a table for what information_schema hides or garbles. That holds
// no character beyond U+FFFF, and shows "?" for one, or for a byte.

// creation is SHOW CREATE TABLE, or empty if the server does not tell.
func (r *schemaReader) creation(ctx context.Context, t *tableReading) (string, error) {
	if t.creation == "" {
		found, err := r.link.texts(ctx, "SHOW CREATE TABLE "+quoteTable(t.Name))
		if cause := dialect.CauseOf(err); cause == dialect.Denied || cause == dialect.Missing {
			return "", nil
		} else if err != nil {
			return "", err
		}
		t.creation = found[0][1]
	}
	return t.creation, nil
}

// creationLine is the rest of the line that begins so.
func (r *schemaReader) creationLine(ctx context.Context, t *tableReading, start string) (string, error) {
	creation, err := r.creation(ctx, t)
	_, rest, _ := strings.Cut(creation, "\n  "+start+" ")
	line, _, _ := strings.Cut(rest, "\n")
	return line, err
}

var questionMarks = regexp.MustCompile(`(?:\\\?)+`)

// expression takes one of information_schema. MariaDB shows an emoji in it as
// "????", and tells the truth in the line of its creation that begins so.
func (r *schemaReader) expression(ctx context.Context, t *tableReading, shown, start string) (*schema.Expression, error) {
	if !r.link.server.mariaDB || !strings.Contains(shown, "????") {
		return t.expression(r.link.server.unescape(shown)), nil
	}
	line, err := r.creationLine(ctx, t, start)
	pattern, invalid := regexp.Compile(questionMarks.ReplaceAllLiteralString(regexp.QuoteMeta(shown), `[?\x{10000}-\x{10ffff}]+`))
	if invalid == nil && pattern.MatchString(line) {
		return t.expression(pattern.FindString(line)), err
	}
	return &schema.Expression{SQL: shown, Needs: `whatever the server hides behind "?"`}, err
}

var literalDefault = regexp.MustCompile(`^(?:` + textPattern + `|[^'])*? DEFAULT (0x[0-9A-F]+|` + textPattern + `)`)

// exactDefault returns a literal default as SQL, or "" if the server does not tell.
// MySQL also cuts bytes short at a zero.
func (r *schemaReader) exactDefault(ctx context.Context, t *tableReading, column *schema.ColumnDefinition) (string, error) {
	var exact string
	if r.link.server.mariaDB {
		// The derived table gives a row of defaults, also where the table has none.
		found, err := r.link.texts(ctx, fmt.Sprintf("SELECT DEFAULT(%[1]s) FROM (SELECT %[1]s FROM %[2]s LIMIT 0) t RIGHT JOIN (SELECT 1) one ON TRUE",
			"t."+quoteName(column.Name), quoteTable(t.Name)+" t"))
		if err != nil && dialect.CauseOf(err) == dialect.Transient {
			return "", err
		} else if err != nil || found[0][0] == "" {
			return "", nil
		}
		exact = found[0][0]
	} else {
		line, err := r.creationLine(ctx, t, quoteName(column.Name))
		match := literalDefault.FindStringSubmatch(line)
		if match == nil {
			return "", err
		}
		var quoted bool
		if exact, quoted = literalValue(match[1]); !quoted {
			raw, _ := hex.DecodeString(match[1][2:])
			if exact = string(raw); !parseType(column.Type.SQL).isUTF8() {
				return quoteBytes(raw), nil
			}
		}
	}
	if column.Type.Kind == record.Bytes {
		return quoteBytes([]byte(exact)), nil
	}
	return quotePlainly(exact), nil
}

var parserClause = regexp.MustCompile(`\) /\*!\d+ WITH PARSER (` + namePattern + `)`)

// readParsers serves MySQL, where a full-text index of Chinese or Japanese finds nothing without its own.
func (r *schemaReader) readParsers(ctx context.Context, t *tableReading) error {
	for _, index := range t.Indexes {
		if index.Method != methodFulltext {
			continue
		}
		line, err := r.creationLine(ctx, t, "FULLTEXT KEY "+quoteName(index.Name))
		if err != nil {
			return err
		}
		if match := parserClause.FindStringSubmatch(line); match != nil {
			index.Native.(*nativeIndex).parser = match[1]
		}
	}
	return nil
}

// hiddenActions serves MariaDB, which shows REFERENTIAL_CONSTRAINTS to no user who
// has only SELECT. It returns ON DELETE and ON UPDATE, or nil.
func (r *schemaReader) hiddenActions(ctx context.Context, t *tableReading, key string) ([]string, error) {
	line, err := r.creationLine(ctx, t, "CONSTRAINT "+quoteName(key)+" FOREIGN KEY")
	if line == "" {
		return nil, err
	}
	clauses := strings.TrimSuffix(line[strings.LastIndexByte(line, ')')+1:], ",")
	both := []string{"RESTRICT", "RESTRICT"}
	for i, event := range []string{" ON DELETE ", " ON UPDATE "} {
		if _, rest, found := strings.Cut(clauses, event); found {
			both[i], _, _ = strings.Cut(rest, " ON ")
		}
	}
	return both, nil
}
