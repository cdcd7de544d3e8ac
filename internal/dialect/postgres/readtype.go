package postgres

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

var _ dialect.TypeReader = syntax{}

// typesByName has the types whose values can be judged with no server.
var typesByName = map[string]uint32{
	"smallint": pgtype.Int2OID, "int2": pgtype.Int2OID, "integer": pgtype.Int4OID, "int": pgtype.Int4OID, "int4": pgtype.Int4OID,
	"bigint": pgtype.Int8OID, "int8": pgtype.Int8OID, "numeric": pgtype.NumericOID, "decimal": pgtype.NumericOID,
	"real": pgtype.Float4OID, "float4": pgtype.Float4OID, "double precision": pgtype.Float8OID, "float8": pgtype.Float8OID,
	"text": pgtype.TextOID, "varchar": pgtype.VarcharOID, "character varying": pgtype.VarcharOID,
	"char": pgtype.BPCharOID, "character": pgtype.BPCharOID, "bytea": pgtype.ByteaOID,
	"boolean": pgtype.BoolOID, "bool": pgtype.BoolOID, "uuid": pgtype.UUIDOID, "date": pgtype.DateOID,
	"time": pgtype.TimeOID, "time without time zone": pgtype.TimeOID,
	"timestamp": pgtype.TimestampOID, "timestamp without time zone": pgtype.TimestampOID,
	"timestamptz": pgtype.TimestamptzOID, "timestamp with time zone": pgtype.TimestamptzOID,
}

var typeSizes = regexp.MustCompile(`\(\s*(\d{1,8})\s*(?:,\s*(-?\d{1,4})\s*)?\)`)

func (syntax) ReadType(sql string, target schema.Server) (schema.Type, bool) {
	name := strings.Join(strings.Fields(strings.ToLower(typeSizes.ReplaceAllString(sql, " "))), " ")
	oid, known := typesByName[name]
	modifier := -1
	if oid == pgtype.BPCharOID {
		modifier = 1 + modifierBias
	}
	if sizes := typeSizes.FindStringSubmatch(sql); sizes != nil {
		size, _ := strconv.Atoi(sizes[1])
		scale, _ := strconv.Atoi(sizes[2])
		switch modifier = size; oid {
		case pgtype.NumericOID:
			modifier = numericModifier(size, scale)
		case pgtype.VarcharOID, pgtype.BPCharOID:
			modifier += modifierBias
		}
	}
	return typeID{oid, int32(modifier)}.describeIn(target.Charset, sql), known
}
