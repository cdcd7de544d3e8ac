package sqlserver

import (
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// The driver gives some different values one form: half of a surrogate pair becomes
// U+FFFD, and a sql_variant loses its type. A decoder takes the likelier meaning and
// counts its guesses. A result that has any is not complete until the server, asked
// the same query again, has counted as many.

type guess uint8

const (
	genuineReplacement guess = iota
	variantDecimal
	variantUUID
	variantTime
	guessKinds
)

// tallies give, for a value $, what its decoder should have counted.
var tallies = [guessKinds]string{
	genuineReplacement: "(DATALENGTH(CAST($ AS nvarchar(max))) - " +
		"DATALENGTH(REPLACE(CAST($ AS nvarchar(max)) COLLATE Latin1_General_BIN2, NCHAR(65533), N''))) / 2",
	variantDecimal: variantIs("'decimal', 'numeric', 'money', 'smallmoney'"),
	variantUUID:    variantIs("'uniqueidentifier'"),
	variantTime:    variantIs("'time'"),
}

func variantIs(types string) string {
	return "CASE WHEN CAST(SQL_VARIANT_PROPERTY($, 'BaseType') AS nvarchar(128)) IN (" + types + ") THEN 1 ELSE 0 END"
}

var (
	errHalfPair = errors.New("it may hold half of a UTF-16 surrogate pair, which is no character and would be read as U+FFFD; " +
		"mend the value, or read it through a query as CAST(... AS varbinary(max))")
	errVariant = errors.New("the driver does not tell the type of one of its values; read it through a query that converts it")
)

// variant spells a value of any type as text.
func (d *decoder) variant(cell driver.Value) (record.Value, error) {
	var v record.Value
	switch cell := cell.(type) {
	case string:
		return d.text(cell)
	case int64:
		v = value.Int(cell)
	case float64:
		v = value.Float64(cell)
	case bool:
		v = value.Bool(cell)
	case time.Time:
		kind := record.Timestamp
		if cell.Location() != time.UTC {
			kind = record.Instant
		} else if cell.Year() == 1 && cell.YearDay() == 1 {
			kind = record.Time
			d.guesses[variantTime]++
		}
		v = d.moment(kind, cell)
	case []byte:
		var isDecimal bool
		if v, isDecimal = value.Parse(record.Decimal, cell); isDecimal {
			d.guesses[variantDecimal]++
		} else if len(cell) == 16 {
			v = d.uuid(cell)
			d.guesses[variantUUID]++
		} else {
			d.scratch = hex.AppendEncode(append(d.scratch[:0], "0x"...), cell)
			v.Bytes = d.scratch
		}
	}
	if v.Bytes == nil {
		d.scratch = value.AppendText(d.scratch[:0], v)
		v.Bytes = d.scratch
	}
	return record.Value{Kind: record.String, Bytes: v.Bytes}, nil
}

// confirmGuesses follows the last row.
func (r *rows) confirmGuesses() error {
	type claim struct {
		column int
		kind   guess
	}
	var claims []claim
	var names, sums []string
	for i := range r.decoders {
		names = append(names, "c"+strconv.Itoa(i))
		for kind, count := range r.decoders[i].guesses {
			if count > 0 {
				sums = append(sums, fmt.Sprintf("SUM(CAST(%s AS bigint)) AS n%d", strings.ReplaceAll(tallies[kind], "$", names[i]), len(claims)))
				claims = append(claims, claim{i, guess(kind)})
			}
		}
	}
	if len(claims) == 0 {
		return nil
	}
	count := func(ending string) ([]fact, error) {
		return r.conn.link.boundFacts(r.ctx, "/* levada: recount */ SELECT "+strings.Join(sums, ", ")+
			" FROM ("+strings.TrimRight(r.sql, "; \t\r\n")+"\n"+ending+") AS q ("+strings.Join(names, ", ")+")", r.args)
	}
	found, err := count("")
	if hasNumber(err, errOrderInView) {
		found, err = count("OFFSET 0 ROWS")
	}
	if err != nil && dialect.CauseOf(err) != dialect.BadStatement {
		return err
	}
	for i, c := range claims {
		if len(found) == 1 && found[0].number("n"+strconv.Itoa(i)) == r.decoders[c.column].guesses[c.kind] {
			continue
		}
		why := errVariant
		if c.kind == genuineReplacement {
			why = errHalfPair
		}
		if err != nil {
			why = fmt.Errorf("%w; only a plain SELECT can be checked for that", why)
		}
		return badValue(r.schema.Fields[c.column].Name, why)
	}
	return nil
}
