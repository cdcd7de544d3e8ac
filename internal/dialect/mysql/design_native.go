package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// keepType gives a column of this engine its own type, if the target has that.
func (t *tableDraft) keepType(c *columnDraft) bool {
	from := parseType(c.Type.SQL)
	isJSONText := c.Family == schema.JSON && from.name != "json"
	switch {
	case from.family() != c.Family && !isJSONText, // a rule has changed it
		c.Family == schema.JSON && isJSONText != t.server.mariaDB,
		from.charset == "gb18030" && t.server.mariaDB,
		hasTwins(c.Members), !t.server.mariaDB && slices.ContainsFunc(c.Members, hasEmoji):
		return false
	}
	sql, exists := t.server.respell(strings.TrimSuffix(c.Type.SQL, charsetClause+from.charset))
	if sql == "" {
		return false
	}
	c.retype(sql, t.nearestCollation(c.native.collation))
	c.kept, c.checksJSON = exists, isJSONText
	switch {
	case !exists:
		c.retype(sql, "ascii_general_ci")
		c.change(fmt.Sprintf("%s %s has no %s, so it is %s", t.to.Product, t.to.Version, c.Type.SQL, sql))
	case c.Family == schema.Instant && c.Type.Max > describeType(sql, 0, t.server).Max:
		c.risk("the target's TIMESTAMP ends in January 2038", t.typeFlag(c, "datetime(6)"))
	case t.from.Product == productMySQL && from.charset == "" && strings.Contains(strings.Join(c.Members, ""), "?"):
		c.risk(`the source shows an emoji in a member as "?"`, t.typeFlag(c, "text"))
	}
	return true
}

var (
	formatMark     = regexp.MustCompile(` /\* [^']*\*/$`)
	compressedMark = regexp.MustCompile(` /\*M?!\d+ COMPRESSED\*/$`)
)

// respell gives a type of either product as this server's catalogue spells it, or
// else its stand-in. That is empty where the type's family tells enough.
func (s server) respell(sql string) (_ string, exists bool) {
	if sql = formatMark.ReplaceAllString(sql, ""); !s.mariaDB {
		sql = compressedMark.ReplaceAllString(sql, "")
	}
	switch t := parseType(sql); t.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		if len(t.arguments) == 0 || !s.mariaDB && sql != "tinyint(1)" && !strings.Contains(sql, "zerofill") {
			return s.integerType(t.name, t.unsigned), true
		}
	case "decimal":
		if t.number(1) > s.maxScale() {
			return "", false
		}
	case "year":
		if t.number(0) != 2 {
			return s.pick("year(4)", "year"), true
		} else if !s.mariaDB {
			return "tinyint", false
		}
	case "geometrycollection", "geomcollection":
		return s.pick("geometrycollection", "geomcollection"), true
	case "uuid":
		if !s.mariaDB || !s.since(10, 7) {
			return "char(36)", false
		}
	case "inet4", "inet6":
		if !s.mariaDB || t.name == "inet4" && !s.since(10, 10) {
			return "varchar(45)", false
		}
	case "vector":
		if s.mariaDB && !s.since(11, 7) || !s.since(9, 0) {
			return "blob", false
		}
	}
	return sql, true
}

// exactCollation takes no two texts for equal, not even for their trailing spaces.
func (d *designer) exactCollation() string {
	return d.server.pick("utf8mb4_nopad_bin", "utf8mb4_0900_bin")
}

// nearestCollation is the collation itself, if the target has it.
func (d *designer) nearestCollation(collation string) string {
	nearest, met := d.collations[collation]
	if met {
		return nearest
	}
	if nearest = collation; d.lacksCollation(collation) {
		nearest = d.standIn(collation)
		d.notes = append(d.notes, schema.Note{Kind: schema.Changed, Subject: "collation " + collation,
			Text: fmt.Sprintf("%s %s does not have it; %s sorts and compares some texts otherwise", d.to.Product, d.to.Version, nearest)})
	}
	d.collations[collation] = nearest
	return nearest
}

var (
	mySQLCollation   = regexp.MustCompile(`_0900_|_tolower_|^gb18030_`)
	mariaDBCollation = regexp.MustCompile(`_nopad_|1400_|_w2$|_myanmar_|_mysql561_`)
	// rootCollation is for no language in particular, and ignores accents and case.
	rootCollation = regexp.MustCompile(`^[a-z0-9]+_(?:0900|uca1400)(?:_nopad)?_ai_ci$`)
)

func (d *designer) lacksCollation(collation string) bool {
	switch {
	case !d.server.mariaDB:
		return mariaDBCollation.MatchString(collation)
	case d.sameProduct() && d.server.since(d.from.Major, d.from.Minor):
		return false
	}
	return mySQLCollation.MatchString(collation) || strings.Contains(collation, "_general1400_") ||
		strings.Contains(collation, "_uca1400_") && !d.server.since(10, 10)
}

// standIn errs on the side of telling texts apart, so that keys stay distinct.
func (d *designer) standIn(collation string) string {
	charset, strength := charsetOf(collation), "_as_cs"
	switch {
	case rootCollation.MatchString(collation):
		strength = "_ai_ci"
	case strings.HasSuffix(collation, "_ci"):
		strength = "_as_ci"
	}
	if charset == "gb18030" {
		charset = "utf8mb4"
	}
	switch binary := strings.HasSuffix(collation, "_bin"); {
	case d.server.mariaDB && !binary && d.server.since(10, 10):
		return charset + "_uca1400_nopad" + strength
	case d.server.mariaDB && strength == "_ai_ci":
		return charset + "_unicode_520_nopad_ci"
	case d.server.mariaDB:
		return charset + "_nopad_bin"
	case charset == "utf8mb4" && binary:
		return d.exactCollation()
	case charset == "utf8mb4":
		return charset + "_0900" + strength
	case strength == "_ai_ci":
		return charset + "_unicode_520_ci"
	}
	return charset + "_bin"
}
