package mysql

import (
	"context"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// nativeColumn is schema.ColumnDefinition.Native.
type nativeColumn struct {
	collation, srid                  string
	onUpdate, invisible, unversioned bool
	// autoIncrement is the table's next value, on the column that takes it.
	autoIncrement uint64
	// sequence is the one that its Counter stands for, if any.
	sequence schema.TableName
}

// Plain is that of a schema.Plainer.
func (c *nativeColumn) Plain() any { return &nativeColumn{collation: c.collation, srid: c.srid} }

var typeFamilies = map[string]schema.Family{
	"tinyint": schema.Integer, "smallint": schema.Integer, "mediumint": schema.Integer, "int": schema.Integer,
	"bigint": schema.Integer, "year": schema.Integer, "bit": schema.Bits,
	"decimal": schema.Decimal, "float": schema.Float32, "double": schema.Float64,
	"date": schema.Date, "time": schema.Duration, "datetime": schema.Timestamp, "timestamp": schema.Instant,
	"char": schema.Text, "varchar": schema.Text,
	"tinytext": schema.Text, "text": schema.Text, "mediumtext": schema.Text, "longtext": schema.Text,
	"binary": schema.Binary, "varbinary": schema.Binary,
	"tinyblob": schema.Binary, "blob": schema.Binary, "mediumblob": schema.Binary, "longblob": schema.Binary,
	"uuid": schema.UUID, "json": schema.JSON, "enum": schema.Enum, "set": schema.Set,
	"geometry": schema.Spatial, "point": schema.Spatial, "linestring": schema.Spatial, "polygon": schema.Spatial,
	"multipoint": schema.Spatial, "multilinestring": schema.Spatial, "multipolygon": schema.Spatial,
	"geometrycollection": schema.Spatial, "geomcollection": schema.Spatial,
}

func (r *schemaReader) readColumns(ctx context.Context) error {
	columns := "TABLE_NAME, COLUMN_DEFAULT IS NOT NULL, COLUMN_DEFAULT, GENERATION_EXPRESSION, COLUMN_COMMENT, " +
		r.link.server.pick("NULL", "SRS_ID") + ", " + r.link.server.columnFacts()
	return r.each(ctx, r.query(columns, "COLUMNS WHERE TABLE_SCHEMA", "ORDINAL_POSITION"), func(t *tableReading, row []string) error {
		hasDefault, shownDefault, generation, facts := row[0] == "1", row[1], row[2], row[5:]
		described, err := r.link.describeColumn(ctx, t.Name, facts)
		if err != nil {
			return err
		}
		parsed, extra := parseType(described.Type.SQL), strings.ToUpper(facts[6])
		native := &nativeColumn{
			collation: facts[7], srid: row[4], onUpdate: strings.Contains(extra, "ON UPDATE"),
			invisible: strings.Contains(extra, "INVISIBLE"), unversioned: strings.Contains(extra, "WITHOUT SYSTEM VERSIONING"),
		}
		column := schema.ColumnDefinition{Column: described, Was: described.Name, Family: typeFamilies[parsed.name],
			Folds: folds(native.collation), Unsigned: parsed.unsigned, Comment: row[3], Native: native}
		if column.Family == schema.Enum || column.Family == schema.Set {
			column.Members = parsed.arguments
		}
		switch {
		case t.Form == schema.View: // it shows the defaults and expressions of what lies beneath
			column.Generated, native.onUpdate = false, false
		case generation == "ROW START" || generation == "ROW END":
			column.Computed = &schema.Expression{SQL: generation, Needs: "system versioning"}
			if generation == "ROW END" {
				t.native.rowEnd = column.Name
			}
		case column.Generated:
			column.Virtual = strings.Contains(extra, "VIRTUAL")
			column.Computed, err = r.expression(ctx, t, generation, quoteName(column.Name))
		case strings.Contains(extra, "AUTO_INCREMENT"):
			native.autoIncrement = max(t.autoIncrement, 1)
			column.Counter = &schema.Counter{Next: int64(min(native.autoIncrement, math.MaxInt64)), Step: 1}
		case hasDefault:
			err = r.readDefault(ctx, t, &column, shownDefault, strings.Contains(extra, "DEFAULT_GENERATED"))
		}
		t.lackIf(native.onUpdate, column.Name, "ON UPDATE")
		t.lackIf(native.invisible, column.Name, "INVISIBLE")
		t.lackIf(native.srid != "", column.Name, "SRID")
		t.Columns = append(t.Columns, column)
		return err
	})
}

func (t *tableReading) lackIf(has bool, column, feature string) {
	if has {
		t.Lacks = append(t.Lacks, schema.Lack{Subject: "column " + column + ": " + feature, Column: column, Native: true})
	}
}

// folds does not count trailing spaces, which nearly every collation ignores.
func folds(collation string) bool {
	return collation != "" && collation != "binary" && !strings.HasSuffix(collation, "_bin")
}

func (r *schemaReader) readDefault(ctx context.Context, t *tableReading, column *schema.ColumnDefinition, shown string, computed bool) (err error) {
	s := r.link.server
	sql := s.defaultSQL(shown, column.Column, computed)
	_, literal := literalValue(sql)
	switch {
	case sql == "NULL":
	case s.mariaDB && !literal:
		column.Default, err = r.expression(ctx, t, shown, quoteName(column.Name))
	case !computed && (literal && strings.Contains(sql, "?") || !s.mariaDB && column.Type.Kind == record.Bytes):
		var exact string
		if exact, err = r.exactDefault(ctx, t, column); exact == "" {
			column.Default = &schema.Expression{SQL: sql, Needs: "the part that the server does not show"}
		} else {
			column.Default = t.expression(exact)
		}
	default:
		column.Default = t.expression(sql)
	}
	return err
}

// defaultSQL turns COLUMN_DEFAULT into SQL. MySQL gives the bare value of a literal.
func (s server) defaultSQL(shown string, column schema.Column, computed bool) string {
	switch kind := column.Type.Kind; {
	case s.mariaDB || computed:
		return s.unescape(shown)
	case kind == record.Bytes && strings.HasPrefix(shown, "0x"):
		return "X'" + shown[2:] + "'"
	case kind == record.Int || kind == record.Decimal || kind == record.Float32 || kind == record.Float64:
		return shown
	}
	return quotePlainly(shown)
}

var expressionUnescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\n`, "\n", `\r`, "\r", `\0`, "\x00", `\Z`, "\x1a")

// The patterns of a string and of a name, as the server quotes them.
const (
	textPattern = `'(?:[^'\\]|''|\\(?s:.))*'`
	namePattern = "`(?:[^`]|``)*`"
)

// unescape turns an expression of information_schema into SQL. MySQL escapes it
// once too often, and takes its UTF-8 for Latin-1.
func (s server) unescape(shown string) string {
	if s.mariaDB {
		return shown
	}
	sql := expressionUnescaper.Replace(shown)
	raw := make([]byte, 0, len(sql))
	for _, r := range sql {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if r <= 0xff {
			b = byte(r)
		} else if !ok {
			return sql
		}
		raw = append(raw, b)
	}
	if !utf8.Valid(raw) { // its author did write Latin-1
		return strings.ReplaceAll(sql, "_latin1'", "_utf8mb4'")
	}
	return string(raw)
}
