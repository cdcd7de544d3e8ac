package mysql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// designer is one call of Design. Its passes run in this order, since each may
// change what the next one looks at:
//
//  1. Each column gets a type by itself.
//  2. A column of a foreign key gets a type that InnoDB accepts for its parent's.
//  3. Keys, and then rows, are made to fit the server's limits.
//  4. Counters, expressions and indexes are spelled for the types that came of that.
type designer struct {
	from, to schema.Server
	server   server
	pageSize int64
	notes    []schema.Note

	tables map[schema.TableName]*tableDraft
	// sequences gives the target's name for each of the source's.
	sequences map[schema.TableName]schema.TableName
	// collations holds the stand-in for each that has been met.
	collations map[string]string
	// keyNames and checkNames are those that are taken, in any table.
	keyNames, checkNames names
}

// tableDraft is a table on its way to DDL.
type tableDraft struct {
	*designer
	wanted *schema.Definition
	// native is nil for a table of another engine.
	native    *nativeTable
	collation string
	columns   []*columnDraft
	byName    map[string]*columnDraft
	primary   *schema.Index
	indexes   []*indexDraft
	// keys are its foreign keys, and referrers those that refer to it.
	keys, referrers []*keyDraft
	// oversized says that its widest row would not fit a page.
	oversized bool
	notes     []schema.Note
}

func (syntax) Design(wanted *schema.Catalogue, target schema.Server) *dialect.Design {
	design, _ := draftAll(wanted, target)
	return design
}

func draftAll(wanted *schema.Catalogue, target schema.Server) (*dialect.Design, []*tableDraft) {
	d := &designer{
		from: wanted.Server, to: target, server: serverOf(target),
		pageSize: cmp.Or(toInt(target.Settings["innodb_page_size"]), usualPage),
		tables:   map[schema.TableName]*tableDraft{}, sequences: map[schema.TableName]schema.TableName{},
		collations: map[string]string{}, keyNames: names{}, checkNames: names{},
	}
	design := &dialect.Design{Preamble: d.preamble(), Before: d.createDatabases(wanted.Tables)}
	d.designSupports(wanted, design)
	drafts := make([]*tableDraft, len(wanted.Tables))
	for i, table := range wanted.Tables {
		drafts[i] = d.startTable(table)
	}
	for _, pass := range []func(*tableDraft){
		(*tableDraft).findKeys, (*tableDraft).alignKeys, (*tableDraft).boundKeys, (*tableDraft).judgeKeys, (*tableDraft).fitRow,
	} {
		for _, t := range drafts {
			pass(t)
		}
	}
	for _, t := range drafts {
		design.Tables = append(design.Tables, t.design())
	}
	design.Notes = d.notes
	return design, drafts
}

func (d *designer) preamble() []string {
	statements := []string{pinSpelling, "SET " + pinMode, "SET " + skipForeignKeys}
	if d.to.Settings["explicit_defaults_for_timestamp"] == "OFF" {
		statements = append(statements, pinTimestamps)
	}
	return statements
}

func (d *designer) createDatabases(tables []*schema.Definition) (steps []dialect.Step) {
	made := map[string]bool{"": true, d.to.Database: true}
	for _, table := range tables {
		if name := table.Name.Schema; !made[name] {
			made[name] = true
			steps = append(steps, oneStep("database "+name, "CREATE DATABASE IF NOT EXISTS "+quoteName(name)+" CHARACTER SET utf8mb4",
				"SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = "+quoteText(name)))
		}
	}
	return steps
}

func oneStep(what, sql, done string) dialect.Step {
	return dialect.Step{What: what, SQL: []string{sql}, Done: done}
}

func tableExists(name schema.TableName) string {
	return "SELECT 1 FROM information_schema.TABLES" + whereTable(name)
}

// isNamed compares exactly. The catalogue's collation ignores accents.
func isNamed(column, name string) string { return fmt.Sprintf("HEX(%s) = '%X'", column, name) }

// sameProduct says that whatever the source has, the target accepts.
func (d *designer) sameProduct() bool { return d.from.Product == d.to.Product }

// sameRules says that even the rules that change from one release to the next are the same.
func (d *designer) sameRules() bool { return d.sameProduct() && d.from.Version == d.to.Version }

func (d *designer) startTable(wanted *schema.Definition) *tableDraft {
	t := &tableDraft{designer: d, wanted: wanted, primary: wanted.PrimaryKey(), byName: map[string]*columnDraft{}, collation: d.exactCollation()}
	if t.native, _ = wanted.Native.(*nativeTable); t.native != nil && t.native.collation != "" {
		t.collation = d.nearestCollation(t.native.collation)
	}
	for i := range wanted.Columns {
		c := t.startColumn(&wanted.Columns[i])
		t.columns, t.byName[c.Name] = append(t.columns, c), c
	}
	for _, key := range wanted.ForeignKeys {
		d.keyNames.take(key.Name)
	}
	for _, check := range wanted.Checks {
		d.checkNames.take(check.Name)
	}
	d.tables[wanted.Name] = t
	return t
}

func (t *tableDraft) note(kind schema.NoteKind, subject, text string) {
	t.notes = append(t.notes, schema.Note{Kind: kind, Subject: subject, Text: text})
}

func (t *tableDraft) columnThatWas(was string) *columnDraft {
	var similar *columnDraft
	for _, c := range t.columns {
		if c.Was == was {
			return c
		} else if strings.EqualFold(c.Was, was) {
			similar = c
		}
	}
	return similar
}

func (t *tableDraft) design() dialect.TableDesign {
	var design dialect.TableDesign
	counter := t.chooseCounter()
	for _, c := range t.columns {
		t.completeColumn(c)
	}
	checks := t.checks()
	design.Unique = t.draftIndexes(counter)
	var lines []string
	for _, c := range t.columns {
		lines, design.Columns = append(lines, t.spellColumn(c)), append(design.Columns, t.described(c))
		design.Add = append(design.Add, t.addColumn(c))
	}
	for _, index := range t.indexes {
		if index.early {
			lines = append(lines, index.first())
		}
	}
	name := t.wanted.Name
	create := "CREATE TABLE " + quoteTable(name) + " (\n  " + strings.Join(slices.Concat(lines, checks), ",\n  ") + "\n) " + t.options()
	design.Create = oneStep("table "+name.Name, t.leniently(create+t.partitionClause()), tableExists(name))
	design.Index, design.Later = t.indexWaves(), t.laterWaves()
	for _, key := range t.keys {
		design.ForeignKeys = append(design.ForeignKeys, t.addKey(key))
	}
	if counter != nil {
		design.Finish = raiseCounter(name, max(counter.native.autoIncrement, uint64(max(counter.Counter.Next, 1))))
	}
	design.Finish, design.Notes = append(design.Finish, analyze(name)), t.notes
	return design
}

// addColumn names the collation, since the table's own may not hold all text.
func (t *tableDraft) addColumn(c *columnDraft) string {
	sql := "ALTER TABLE " + quoteTable(t.wanted.Name) + " ADD COLUMN " + c.quoted() + " " + c.sql
	if c.collation != "" {
		sql += " CHARACTER SET " + c.shape.charset + " COLLATE " + c.collation
	}
	return sql
}

// leniently lets MariaDB accept a table whose rows fit only if some values are
// short, and alter one that has a history.
func (t *tableDraft) leniently(sql string) string {
	var settings []string
	if t.oversized && t.server.mariaDB {
		settings = append(settings, "innodb_strict_mode = 0")
	}
	if t.versioned() && strings.HasPrefix(sql, "ALTER") {
		settings = append(settings, "system_versioning_alter_history = KEEP")
	}
	if len(settings) == 0 {
		return sql
	}
	return "SET STATEMENT " + strings.Join(settings, ", ") + " FOR " + sql
}

func (t *tableDraft) options() string {
	options := []string{"ENGINE=" + innoDB, "DEFAULT CHARSET=" + charsetOf(t.collation), "COLLATE=" + t.collation}
	own := t.nativeOptions()
	if format := t.to.Settings["innodb_default_row_format"]; format != "" && format != "dynamic" &&
		!slices.ContainsFunc(own, func(option string) bool { return strings.HasPrefix(option, "ROW_FORMAT") }) {
		own = append(own, "ROW_FORMAT=DYNAMIC") // the limits of keys and rows are reckoned for it
	}
	if t.primary == nil && (t.to.Settings["sql_require_primary_key"] == "ON" || t.to.Settings["innodb_force_primary_key"] == "ON") {
		t.note(schema.Caution, "primary key", "it has none, and the target is set to refuse such tables")
	}
	return strings.Join(append(options, own...), " ") + t.comment("the table's comment", t.wanted.Comment, maxTableComment) + t.versioning()
}

var (
	tableOption = regexp.MustCompile("`?(\\w+)`?=(\\w+|'\\w*'|\"\\w*\")")
	// sharedOptions mean the same to both products, and ownOptions to the one that has them.
	sharedOptions = []string{"ROW_FORMAT", "KEY_BLOCK_SIZE", "STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES"}
	ownOptions    = []string{"PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL", "COMPRESSION", "MAX_ROWS", "MIN_ROWS", "AVG_ROW_LENGTH", "PACK_KEYS", "CHECKSUM"}
)

func (t *tableDraft) nativeOptions() (options []string) {
	if t.native == nil || t.native.engine == "" {
		return nil
	}
	if t.native.engine != innoDB {
		t.note(schema.Changed, "engine "+t.native.engine, "the table is InnoDB, since only a transaction loads each row exactly once")
		return nil
	}
	for _, match := range tableOption.FindAllStringSubmatch(t.native.options, -1) {
		if name := strings.ToUpper(match[1]); slices.Contains(sharedOptions, name) || t.sameProduct() && slices.Contains(ownOptions, name) {
			options = append(options, name+"="+match[2])
		} else {
			t.note(schema.NotCarried, "option "+match[0], "it depends on how the server is set up")
		}
	}
	return options
}

func (t *tableDraft) versioning() string {
	switch {
	case t.versioned():
		return " WITH SYSTEM VERSIONING"
	case t.native == nil || !t.native.versioned:
	case t.server.mariaDB:
		t.note(schema.NotCarried, "system versioning", "it would overwrite the columns that say when each row began")
	default:
		t.note(schema.NotCarried, "system versioning", "MySQL has none")
	}
	return ""
}

func (t *tableDraft) versioned() bool {
	return t.native != nil && t.native.versioned && t.native.rowEnd == "" && t.server.mariaDB
}

// The most characters of a comment.
const (
	maxTableComment = 2048
	maxComment      = 1024
)

// comment spells a COMMENT clause. The catalogue holds no character beyond U+FFFF.
func (t *tableDraft) comment(subject, text string, limit int) string {
	if text == "" {
		return ""
	}
	kept := []rune(text)
	kept = kept[:min(len(kept), limit)]
	for i, r := range kept {
		if r == 0 || r > 0xffff {
			kept[i] = '?'
		}
	}
	if string(kept) != text {
		t.note(schema.Changed, subject, fmt.Sprintf("the server keeps up to %d characters, and no emoji", limit))
	}
	return " COMMENT " + quotePlainly(string(kept))
}
