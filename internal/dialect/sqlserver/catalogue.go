package sqlserver

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	triggersQuery = `/* levada: triggers */ SELECT parent_id AS id, name, is_disabled FROM sys.triggers WHERE parent_class = 1 AND is_ms_shipped = 0 ORDER BY name`

	// Unit 1 holds the rows themselves, and the others their large values.
	sizesQuery = `/* levada: sizes */ SELECT p.object_id AS id, p.index_id, MAX(p.partition_number) AS parts, MAX(p.data_compression) AS compression,
  SUM(CASE WHEN a.type = 1 THEN p.rows ELSE 0 END) AS row_count, SUM(a.used_pages) AS pages
FROM sys.partitions p JOIN sys.allocation_units a ON a.container_id = p.partition_id
GROUP BY p.object_id, p.index_id`

	routinesQuery = `/* levada: routines */ SELECT SCHEMA_NAME(schema_id) AS schema_name, name, RTRIM(type) AS type FROM sys.objects
WHERE is_ms_shipped = 0 AND type IN ('P', 'PC', 'FN', 'IF', 'TF', 'FS', 'FT', 'AF', 'SP') ORDER BY schema_id, name`

	pageBytes = 8192
)

var routineKinds = map[string]string{"P": "procedure", "PC": "procedure", "AF": "aggregate", "SP": "security policy"}

// nativeTable is Definition.Native.
type nativeTable struct {
	// keyword is what DROP calls it.
	keyword string
	// watched says that the server will not truncate it.
	watched bool
}

// entry is a relation on its way to a Definition.
type entry struct {
	relation
	*schema.Definition
}

// catalogue is one call of Catalogue. Its entries go by object id.
type catalogue struct {
	schema.Catalogue
	entries   map[string]*entry
	byName    map[schema.TableName]*entry
	sequences map[schema.TableName]*sequence
}

// Catalogue ignores also: other databases are not schemas here.
func (c *conn) Catalogue(ctx context.Context, _ func(string) bool) (found *schema.Catalogue, err error) {
	err = c.do(ctx, func() error {
		if err = c.repin(ctx); err == nil {
			found, err = c.link.catalogue(ctx)
		}
		return err
	})
	return found, err
}

func (l *link) catalogue(ctx context.Context) (*schema.Catalogue, error) {
	s, err := l.survey(ctx)
	if err != nil {
		return nil, err
	}
	c := &catalogue{entries: map[string]*entry{}, byName: map[schema.TableName]*entry{}, sequences: map[schema.TableName]*sequence{}}
	c.Server = s.Server
	for _, step := range []struct {
		query string
		take  func([]fact)
	}{
		{objectsQuery + userObjects, c.addObjects},
		{sequencesQuery, c.addSequences},
		{columnsQuery + userObjects, c.addColumns},
		{synonymsQuery + nearObjects, c.addColumns},
		{originsQuery + nearObjects, c.defineColumns},
		{indexesQuery + userObjects, c.addIndexes},
		{foreignKeysQuery, c.addForeignKeys},
		{checksQuery, c.addChecks},
		{triggersQuery, c.addTriggers},
		{sizesQuery, c.addSizes},
		{routinesQuery, c.addRoutines},
	} {
		found, err := l.facts(ctx, step.query)
		if err != nil {
			return nil, err
		}
		step.take(found)
	}
	c.gather()
	c.noteHidden(s)
	return &c.Catalogue, nil
}

func (c *catalogue) addObjects(found []fact) {
	for _, f := range found {
		e := &entry{relation: relation{fact: f, name: f.table()}}
		native := &nativeTable{keyword: "TABLE", watched: f.is("is_tracked_by_cdc") || f.is("is_replicated") || f.is("is_memory_optimized") || f.number("temporal_type") != 0}
		native.keyword = cmp.Or(map[string]string{"V": "VIEW", "SN": "SYNONYM"}[f["type"]], native.keyword)
		e.Definition = &schema.Definition{
			Name: e.name, Was: e.name, Form: e.form(), Comment: f["remark"], Transactional: e.transactional(),
			Stamp: f["id"] + " " + f["created"], Native: native,
		}
		const systemVersioned = 2
		e.lack(f.number("temporal_type") == systemVersioned, "system versioning", "")
		e.lack(f.is("is_memory_optimized"), "memory optimization", "")
		e.lack(f.is("is_filetable"), "FileTable", "")
		e.lack(f.is("has_full_text"), "full-text index", "")
		e.withhold(e.withheld(nil))
		c.entries[f["id"]], c.byName[e.name] = e, e
	}
}

func (e *entry) lack(has bool, subject, column string) {
	if lack := (schema.Lack{Subject: subject, Column: column}); has && !slices.Contains(e.Lacks, lack) {
		e.Lacks = append(e.Lacks, lack)
	}
}

// withhold keeps a table from being copied as if it were whole.
func (e *entry) withhold(why string) { e.Withheld = cmp.Or(e.Withheld, why) }

// each passes over the facts of tables that were made since the list of them was read.
func (c *catalogue) each(found []fact, take func(*entry, fact)) {
	for _, f := range found {
		if e := c.entries[f["id"]]; e != nil {
			take(e, f)
		}
	}
}

func (c *catalogue) addTriggers(found []fact) {
	c.each(found, func(e *entry, f fact) {
		e.Triggers = append(e.Triggers, schema.Trigger{Name: f["name"], Enabled: !f.is("is_disabled")})
	})
}

func (c *catalogue) addSizes(found []fact) {
	c.each(found, func(e *entry, f fact) {
		bytes := f.number("pages") * pageBytes
		for i := range e.Indexes {
			if e.Indexes[i].Native.(*nativeIndex).id == f.number("index_id") && f.number("index_id") > 1 {
				e.Indexes[i].Bytes = bytes
			}
		}
		if f.number("index_id") <= 1 { // the heap, or the clustered index
			const rowOrPage = 2
			e.Rows, e.Bytes, e.Partitioned = f.number("row_count"), bytes, f.number("parts") > 1
			e.lack(e.Partitioned, "partitioning", "")
			e.lack(f.number("compression") > 0 && f.number("compression") <= rowOrPage, "compression", "")
		}
	})
}

func (c *catalogue) addRoutines(found []fact) {
	for _, f := range found {
		c.Others = append(c.Others, schema.Object{Kind: cmp.Or(routineKinds[f["type"]], "function"), Name: f.table()})
	}
}

// gather lists the tables. A synonym gets the size and the primary key of its table, so that it can be read in pages.
func (c *catalogue) gather() {
	for _, e := range slices.SortedFunc(maps.Values(c.entries), func(a, b *entry) int { return compareNames(a.name, b.name) }) {
		if len(e.Columns) == 0 {
			c.Others = append(c.Others, schema.Object{Kind: "synonym", Name: e.name})
			continue
		}
		if base := c.entries[e.fact["base_id"]]; base != nil {
			e.Rows, e.Bytes, e.Transactional = base.Rows, base.Bytes, base.Transactional
			if key := base.PrimaryKey(); key != nil {
				e.Indexes = []schema.Index{{Primary: true, Unique: true, Parts: key.Parts}}
			}
		}
		c.Tables = append(c.Tables, e.Definition)
	}
}

func (c *catalogue) noteHidden(s survey) {
	for _, f := range s.schemas {
		if !f.is("may_select") && !f.is("may_see_definitions") {
			c.PartlySeen = append(c.PartlySeen, f["name"])
		}
	}
	if !s.database.is("may_see_definitions") {
		c.Cautions = append(c.Cautions, schema.Note{Subject: "database " + s.Database, Kind: schema.Caution,
			Text: "the user has no VIEW DEFINITION, so a security policy could hide rows unnoticed, from --verify too; " +
				"run GRANT VIEW DEFINITION for the user, unless you know that there is none"})
	}
}
