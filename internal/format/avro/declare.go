package avro

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
)

// The properties that carry what Avro's own types cannot say.
const (
	nameProperty = "sqlName"
	typeProperty = "sqlType"
	formProperty = "levadaForm"

	formDecimal   = "decimal"   // a string that holds a Decimal
	formUnchanged = "unchanged" // the enum that stands for Unchanged
	formBranch    = "branch"    // a record that wraps one value in a union
	formAny       = "any"       // a field whose Kind is Null
)

type object = map[string]any

// column is the writer's plan for one field.
type column struct {
	// branch is the encoded union index of each kind, or 0 if the field lacks it.
	branch [record.UUID + 1]byte
	// min and max bound an Int.
	min, max int64
	// binaryDecimal says that a Decimal is bytes, not text.
	binaryDecimal bool
	field         record.Field
}

// declare gives the Avro schema of rows, and the plan that encodes them.
func declare(schema *record.Schema) ([]byte, []column, error) {
	name := recordName(schema.Name)
	fields, columns, err := declareFields(name, schema.Fields)
	if err != nil {
		return nil, nil, err
	}
	text, err := json.Marshal(object{"type": "record", "name": name, nameProperty: schema.Name, "fields": fields})
	if len(text) > maxHeaderBytes-1024 {
		return nil, nil, fmt.Errorf("the Avro schema of %d columns passes the limit of %d MiB", len(fields), maxHeaderBytes>>20)
	}
	return text, columns, err
}

// declareFields gives the fields of the record of this name.
func declareFields(name string, of []record.Field) ([]object, []column, error) {
	names := fieldNames(of)
	columns := make([]column, len(of))
	fields := make([]object, len(of))
	for i, field := range of {
		columns[i].field = field
		union, err := columns[i].declare(name + "_" + names[i])
		if err != nil {
			return nil, nil, err
		}
		fields[i] = object{"name": names[i], "type": union, "default": nil, nameProperty: field.Name}
		if field.SQLType != "" {
			fields[i][typeProperty] = field.SQLType
		}
		if field.Kind == record.Null {
			fields[i][formProperty] = formAny
		}
	}
	return fields, columns, nil
}

// declare lays out the field's union. Named types in it start with prefix.
func (c *column) declare(prefix string) ([]any, error) {
	c.min, c.max = math.MinInt64, math.MaxInt64
	if c.field.Bits == 32 {
		c.min, c.max = math.MinInt32, math.MaxInt32
	}
	precision, scale := c.field.Precision, c.field.Scale
	c.binaryDecimal = 0 < precision && precision <= maxDecimalDigits && 0 <= scale && scale <= precision

	union, taken := []any{"null"}, map[any]bool{}
	for _, kind := range append([]record.Kind{c.field.Kind}, c.field.Also...) {
		if int(kind) >= len(c.branch) {
			return nil, fmt.Errorf("column %s: kind %d is unknown", c.field.Name, kind)
		}
		if kind == record.Null || c.branch[kind] != 0 {
			continue
		}
		c.branch[kind] = byte(2 * len(union))
		name := prefix + "_" + kind.String()
		declared := c.typeOf(kind, name)
		underlying := declared["type"]
		var branch any = declared
		if len(declared) == 1 {
			branch = underlying
		}
		// A union holds one branch of each type. A record round another adds no bytes.
		if taken[underlying] {
			branch = object{"type": "record", "name": name, formProperty: formBranch, "fields": []object{{"name": "value", "type": branch}}}
		}
		union, taken[underlying] = append(union, branch), true
	}
	return union, nil
}

func (c *column) typeOf(kind record.Kind, name string) object {
	switch kind {
	case record.Unchanged:
		return object{"type": "enum", "name": name, "symbols": []string{"UNCHANGED"}, formProperty: formUnchanged}
	case record.Bool:
		return object{"type": "boolean"}
	case record.Int:
		if c.field.Bits == 32 {
			return object{"type": "int"}
		}
		return object{"type": "long"}
	case record.Float32:
		return object{"type": "float"}
	case record.Float64:
		return object{"type": "double"}
	case record.Decimal:
		if c.binaryDecimal {
			return object{"type": "bytes", "logicalType": "decimal", "precision": c.field.Precision, "scale": c.field.Scale}
		}
		return object{"type": "string", formProperty: formDecimal, "precision": c.field.Precision, "scale": c.field.Scale}
	case record.Bytes:
		return object{"type": "bytes"}
	case record.Date:
		return object{"type": "int", "logicalType": "date"}
	case record.Time:
		return object{"type": "long", "logicalType": "time-micros"}
	case record.Timestamp:
		return object{"type": "long", "logicalType": "local-timestamp-micros"}
	case record.Instant:
		return object{"type": "long", "logicalType": "timestamp-micros"}
	case record.UUID:
		return object{"type": "string", "logicalType": "uuid"}
	}
	return object{"type": "string"}
}

// legalName replaces what an Avro name cannot hold.
func legalName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

var typeNames = strings.Fields("null boolean int long float double bytes string record enum array map fixed union error request error_union")

func recordName(name string) string {
	if name == "" {
		return "row"
	}
	if name = legalName(name); slices.Contains(typeNames, name) {
		return name + "_"
	}
	return name
}

// fieldNames gives each field a legal name of its own. One that is legal already keeps it.
func fieldNames(fields []record.Field) []string {
	names, taken := make([]string, len(fields)), map[string]bool{}
	for i, field := range fields {
		if legalName(field.Name) == field.Name && !taken[field.Name] {
			names[i], taken[field.Name] = field.Name, true
		}
	}
	for i, field := range fields {
		if names[i] != "" {
			continue
		}
		name := legalName(field.Name)
		for taken[name] {
			name += "_" + strconv.Itoa(i+1)
		}
		names[i], taken[name] = name, true
	}
	return names
}
