package mysql

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The longest of each type, in its own units.
const (
	maxChar    = 255
	maxVarchar = 16383
	maxMember  = 255
	maxSet     = 64
	maxBits    = 64
	// maxSecondDigits is the finest fraction of a second.
	maxSecondDigits = 6
)

// translateType gives a column of another engine the type that holds most of its values.
func (t *tableDraft) translateType(c *columnDraft) {
	from := &c.Type
	switch c.Family {
	case schema.Boolean:
		c.retype("tinyint(1)", "")
	case schema.Integer:
		t.translateInteger(c)
	case schema.Decimal:
		t.translateDecimal(c)
	case schema.Float32, schema.Float64:
		if c.retype("double", ""); c.Family == schema.Float32 {
			c.retype("float", "")
		}
		if !from.Finite {
			c.risk(t.server.pick("NaN, infinities and negative zero", "NaN and infinities")+" do not fit "+c.sql, "--rule nan=null --rule infinity=null")
		}
	case schema.Date, schema.Time, schema.Duration, schema.Timestamp, schema.Instant:
		t.translateCalendar(c)
	case schema.Text, schema.Binary:
		t.translateString(c)
	case schema.Bits:
		t.translateBits(c)
	case schema.UUID: // MariaDB's own type refuses some
		c.retype("char(36)", "ascii_bin")
	case schema.JSON:
		t.translateJSON(c)
	case schema.Enum, schema.Set:
		t.translateMembers(c)
	case schema.Untyped:
		c.retype("longtext", t.exactCollation())
		c.risk("it has no type, so numbers become text, and bytes that are not UTF-8 do not fit", t.typeFlag(c, "longblob"))
	default:
		t.translateString(c)
		c.change(fmt.Sprintf("%s has no %s, so it is %s with the source's spelling of each value", t.to.Product, from.SQL, c.sql))
	}
}

func (t *tableDraft) translateInteger(c *columnDraft) {
	low, high := c.Type.Min, c.Type.Max
	if c.Type.Kind == record.Decimal {
		t.translateDecimal(c)
		return
	}
	if low == 0 && high == 0 {
		low, high = math.MinInt64, math.MaxInt64
	}
	for _, name := range []string{"tinyint", "smallint", "mediumint", "int", "bigint"} {
		for _, unsigned := range []bool{false, true} {
			var held schema.Type
			if describeInteger(&held, integerBits[name], unsigned); held.Min <= low && high <= held.Max {
				c.retype(t.server.integerType(name, unsigned), "")
				return
			}
		}
	}
}

// displayWidths are MariaDB's for each integer, signed and unsigned.
var displayWidths = map[string][2]int{"tinyint": {4, 3}, "smallint": {6, 5}, "mediumint": {9, 8}, "int": {11, 10}, "bigint": {20, 20}}

func (s server) integerType(name string, unsigned bool) string {
	width, sign := displayWidths[name][0], ""
	if unsigned {
		width, sign = displayWidths[name][1], " unsigned"
	}
	return s.pick(fmt.Sprintf("%s(%d)", name, width), name) + sign
}

func (s server) maxScale() int {
	if s.mariaDB {
		return 38
	}
	return maxScale
}

func (t *tableDraft) translateDecimal(c *columnDraft) {
	from := &c.Type
	whole, scale := max(from.Precision-from.Scale, 0), max(from.Scale, 0)
	if from.Precision == 0 {
		whole, scale = maxPrecision, maxScale
	}
	if whole+scale <= maxPrecision && scale <= t.server.maxScale() {
		c.retype(fmt.Sprintf("decimal(%d,%d)", whole+scale, scale), "")
		if from.Special != nil && from.Special([]byte("NaN")) {
			c.risk("NaN does not fit "+c.sql, "--rule nan=null")
		}
		return
	}
	scale = min(scale, t.server.maxScale(), max(maxScale, maxPrecision-whole))
	whole = min(whole, maxPrecision-scale)
	c.retype(fmt.Sprintf("decimal(%d,%d)", whole+scale, scale), "")
	c.risk(fmt.Sprintf("%s holds only numbers of up to %d digits before the point and %d after it", c.sql, whole, scale), t.typeFlag(c, "text"))
}

// calendarTypes has DATETIME for an instant, since TIMESTAMP holds only 1970 to 2038.
var calendarTypes = map[schema.Family]string{
	schema.Date: "date", schema.Time: "time", schema.Duration: "time", schema.Timestamp: "datetime", schema.Instant: "datetime",
}

func (t *tableDraft) translateCalendar(c *columnDraft) {
	sql := calendarTypes[c.Family]
	if c.Family != schema.Date && c.Type.Scale > 0 {
		sql += fmt.Sprintf("(%d)", min(c.Type.Scale, maxSecondDigits))
	}
	c.retype(sql, "")
	inUTC, held := "", describeType(sql, 0, t.server)
	if c.Family == schema.Instant {
		inUTC = ", which holds the time in UTC"
		c.change("it is " + sql + inUTC)
	}
	switch {
	case held.Kind != record.Time && (c.Type.Min < held.Min || c.Type.Max > held.Max):
		c.risk("infinities and years beyond 0 to 9999 do not fit "+sql+inUTC, "--rule infinity=clamp --rule out-of-range=null")
	case c.Type.Scale > maxSecondDigits:
		c.risk("parts of a microsecond do not fit "+sql+inUTC, "--rule seconds=round")
	}
}

func (t *tableDraft) translateString(c *columnDraft) {
	fixed, varying, large, unit := "char", "varchar", "text", int64(4)
	if c.Family == schema.Binary || c.Type.Kind == record.Bytes {
		fixed, varying, large, unit = "binary", "varbinary", "blob", 1
	}
	length := cmp.Or(c.Type.Length, c.Type.MaxBytes)
	var sql string
	switch {
	case length == 0 || length > maxVarchar:
		sql = smallestLob(large, cmp.Or(c.Type.MaxBytes, length*unit))
	case c.Type.Padded && length <= maxChar:
		sql = fmt.Sprintf("%s(%d)", fixed, length)
	default:
		sql = fmt.Sprintf("%s(%d)", varying, length)
	}
	if c.retype(sql, t.exactCollation()); c.Type.Length > maxVarchar {
		c.change("it is " + sql + ", which does not limit its length")
	}
}

func (t *tableDraft) translateBits(c *columnDraft) {
	width := c.Type.Bits
	if 0 < width && width <= maxBits {
		c.retype(fmt.Sprintf("bit(%d)", width), "")
		return
	}
	if c.retype("longtext", "ascii_bin"); 0 < width && width <= maxVarchar {
		c.retype(fmt.Sprintf("varchar(%d)", width), "ascii_bin")
	}
	c.change("it is " + c.sql + " of binary digits, since a BIT has one width of up to 64")
}

func (t *tableDraft) translateJSON(c *columnDraft) {
	if t.server.mariaDB {
		c.retype("longtext", "utf8mb4_bin")
		c.checksJSON = true
		c.risk("MariaDB takes no JSON that is nested 32 deep", t.typeFlag(c, "longtext"))
		return
	}
	c.retype("json", "")
	c.risk("MySQL takes no JSON with a number that a DOUBLE would round, or with two equal keys in an object", t.typeFlag(c, "longtext"))
}

func (t *tableDraft) translateMembers(c *columnDraft) {
	kind, longest, plain := "enum", 1, len(c.Members) > 0
	for _, member := range c.Members {
		longest = max(longest, utf8.RuneCountInString(member))
		// The server cuts trailing spaces off, and its catalogue hides emoji.
		plain = plain && !strings.HasSuffix(member, " ") && !hasEmoji(member)
	}
	if c.Family == schema.Set {
		kind, longest = "set", (longest+1)*max(len(c.Members), 1)
		plain = plain && len(c.Members) <= maxSet && !strings.Contains(strings.Join(c.Members, ""), ",")
	}
	if plain && longest <= maxMember && !hasTwins(c.Members) {
		c.retype(spellMembers(kind, c.Members), t.exactCollation())
		return
	}
	c.retype(fmt.Sprintf("varchar(%d)", min(longest, maxVarchar)), t.exactCollation())
	c.change("it is " + c.sql + " and takes any text, since the server would not keep its members as they are")
}

func hasEmoji(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r > 0xffff })
}

func hasTwins(members []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(members)))) < len(members)
}

var (
	typeAliases = map[string]string{
		"integer": "int", "bool": "tinyint", "boolean": "tinyint", "numeric": "decimal", "dec": "decimal", "real": "double",
		"character": "varchar", "nvarchar": "varchar",
	}
	plainInteger = regexp.MustCompile(`(?i)^\w*int(?:eger)?(?: unsigned)?$`)
	namesCharset = regexp.MustCompile(`(?i)\s(?:character set|charset|collate)\s|^n(?:var)?char`)
)

// overrideType takes the user's word, and reads as much of it as the limits depend on.
func (t *tableDraft) overrideType(c *columnDraft) {
	sql := strings.TrimSpace(c.Override)
	shape := parseType(sql)
	if shape.family() != schema.Enum && shape.family() != schema.Set {
		shape = parseType(strings.NewReplacer(", ", ",", " (", "(").Replace(strings.ToLower(sql)))
	}
	shape.name = cmp.Or(typeAliases[shape.name], shape.name)
	collation := cmp.Or(c.native.collation, t.exactCollation())
	if namesCharset.MatchString(sql) {
		collation = ""
	}
	if integerBits[shape.name] > 0 && plainInteger.MatchString(sql) { // a foreign key may hand it on
		sql = t.server.integerType(shape.name, shape.unsigned)
	}
	c.reshape(sql, shape, t.nearestCollation(collation))
}

func (t *tableDraft) typeFlag(c *columnDraft, sql string) string {
	return dialect.TypeFlag(t.from, t.wanted.Was, c.Was, sql)
}
