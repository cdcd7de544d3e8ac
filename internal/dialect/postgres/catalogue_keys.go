package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

const indexesSQL = `SELECT indexrelid, indrelid, relname, (SELECT amname FROM pg_am WHERE oid = relam) AS method,
	indisunique, indisvalid, indisclustered, indisreplident, %s, indnkeyatts, indkey, indcollation, indclass, indoption,
	to_json(reloptions) AS options, pg_get_expr(indpred, indrelid) AS filter,
	CASE WHEN indexprs IS NOT NULL THEN (SELECT json_agg(pg_get_indexdef(indexrelid, place, false) ORDER BY place)
		FROM generate_series(1, indnkeyatts) place) END AS expressions,
	(SELECT json_object_agg(attnum - 1, attoptions) FROM pg_attribute WHERE attrelid = indexrelid AND attoptions IS NOT NULL) AS parameters,
	k.oid AS constraint_oid, contype, condeferrable, condeferred,
	(SELECT json_agg(CASE WHEN o.oid < ` + firstUserOID + ` THEN oprname::text ELSE format('OPERATOR(%%s.%%s)', oprnamespace::regnamespace, oprname) END ORDER BY place)
		FROM unnest(conexclop) WITH ORDINALITY AS listed (id, place) JOIN pg_operator o ON o.oid = id) AS operators,
	CASE WHEN relpages > 1 OR pg_stat_get_live_tuples(indrelid) > 1000 THEN pg_relation_size(indexrelid) ELSE relpages * 8192 END AS bytes
FROM pg_index JOIN pg_class c ON c.oid = indexrelid LEFT JOIN pg_constraint k ON conindid = indexrelid AND contype IN ('p', 'u', 'x')
WHERE indexrelid >= ` + firstUserOID + ` AND relnamespace <> 'pg_toast'::regnamespace AND relpersistence <> 't' ORDER BY relname`

const defaultCollationOID = "100"

// The bits of pg_index.indoption.
const (
	optionDescending = 1
	optionNullsFirst = 2
)

type opclassReading struct {
	sql       string
	isDefault bool
}

func (r *catalogueReader) readIndexes(ctx context.Context) error {
	opclasses := map[string]opclassReading{}
	err := r.link.each(ctx, "SELECT oid, opcnamespace, opcname, opcdefault FROM pg_opclass", func(e entry) {
		name, users := r.name(e, "opcnamespace", "opcname")
		if !users {
			name.Schema = ""
		}
		opclasses[e.text("oid")] = opclassReading{quoteTable(name), e.is("opcdefault")}
	})
	if err != nil {
		return err
	}
	return r.link.each(ctx, fmt.Sprintf(indexesSQL, r.since(15, "indnullsnotdistinct", "false")), func(e entry) {
		t, name := r.tables[e.text("indrelid")], e.text("relname")
		if t == nil {
			return
		}
		if !e.is("indisvalid") {
			t.lackIf(true, "index "+name+", which is not valid", false)
			return
		}
		at, constraint := address{inRelations, e.text("indexrelid"), "0"}, e.text("contype")
		native := &nativeIndex{
			method: e.text("method"), constraint: map[string]string{"p": "PRIMARY KEY", "u": "UNIQUE", "x": "EXCLUDE"}[constraint],
			options: decoded[[]string](e, "options"), uses: r.uses(at), nullsClash: e.is("indnullsnotdistinct"), deferred: e.is("condeferred"),
			clustered: e.is("indisclustered"), replicaIndex: e.is("indisreplident"),
		}
		index := schema.Index{
			Name: name, Primary: constraint == "p", Unique: e.is("indisunique"), Method: strings.TrimPrefix(native.method, "btree"),
			Where: unparsed(e.text("filter")), Deferrable: e.is("condeferrable"), Logged: native.replicaIndex,
			Comment: r.comments[at], Bytes: e.number("bytes"), Native: native,
		}
		if constraint != "" {
			index.Comment = r.comments[address{inConstraints, e.text("constraint_oid"), "0"}]
		}
		r.readParts(t, &index, e, opclasses)
		if e.text("operators") != "" {
			native.withoutOverlaps = constraint != "x"
			index.Primary, index.Unique, index.Method = false, false, "exclusion"
		}
		t.lackIf(len(native.include) > 0, "index "+name+": INCLUDE", true)
		t.lackIf(native.nullsClash, "index "+name+": NULLS NOT DISTINCT", true)
		t.Indexes = append(t.Indexes, index)
	})
}

func (r *catalogueReader) readParts(t *tableReading, index *schema.Index, e entry, opclasses map[string]opclassReading) {
	native := index.Native.(*nativeIndex)
	columns, collations, classes, options := e.numbers("indkey"), e.numbers("indcollation"), e.numbers("indclass"), e.numbers("indoption")
	expressions, operators := decoded[[]string](e, "expressions"), decoded[[]string](e, "operators")
	parameters := decoded[map[int][]string](e, "parameters")
	for i, column := range columns {
		if int64(i) >= e.number("indnkeyatts") {
			native.include = append(native.include, t.names[column])
			continue
		}
		option := number(options[i])
		part := schema.IndexPart{Column: t.names[column], Descending: option&optionDescending != 0}
		own := nativePart{parameters: usersOptions(parameters[i]), nullsFirst: option&optionNullsFirst != 0}
		if part.Column == "" {
			part.Expression = unparsed(expressions[i])
		}
		if opclass := opclasses[classes[i]]; !opclass.isDefault || len(own.parameters) > 0 {
			own.opclass = opclass.sql
		}
		if i < len(operators) {
			own.operator = operators[i]
		}
		// An expression may take its collation from any column.
		if usual := t.collations[column]; collations[i] != usual && (usual != "" || collations[i] != defaultCollationOID || t.collated) {
			own.collation = r.collations[collations[i]].reference
		}
		index.Parts, native.parts = append(index.Parts, part), append(native.parts, own)
	}
}

const constraintsSQL = `SELECT oid, conrelid, conname, contype, conparentid, condeferrable, condeferred, convalidated, conislocal, connoinherit,
	conkey, confrelid, confkey, confupdtype, confdeltype, confmatchtype, %s, %s, %s, pg_get_expr(conbin, conrelid) AS sql
FROM pg_constraint WHERE conrelid >= ` + firstUserOID + ` AND contype IN ('c', 'f', 'n') ORDER BY conname`

func (r *catalogueReader) readConstraints(ctx context.Context) error {
	var keys []entry
	byOID := map[string]entry{}
	sql := fmt.Sprintf(constraintsSQL, r.since(15, "confdelsetcols", "NULL"), r.since(18, "conenforced", "true"), r.since(18, "conperiod", "false"))
	err := r.link.each(ctx, sql, func(e entry) {
		t, at := r.tables[e.text("conrelid")], address{inConstraints, e.text("oid"), "0"}
		switch kind := e.text("contype"); {
		case t == nil:
		case kind == "f":
			keys, byOID[at.oid] = append(keys, e), e
		case kind == "n":
			column := t.Column(t.named(e.numbers("conkey"))[0])
			native := column.Native.(*nativeColumn)
			native.notNullName, native.notNullAlone = e.text("conname"), e.is("connoinherit")
			if !e.is("convalidated") {
				native.notNull, native.notNullLater, column.NotNull = false, true, native.domainNotNull
			}
		default:
			t.Checks = append(t.Checks, schema.Check{
				Name: e.text("conname"), Condition: unparsed(e.text("sql")), Unvalidated: !e.is("convalidated"),
				Native: &nativeCheck{
					uses: r.uses(at), comment: r.comments[at],
					local: e.is("conislocal"), alone: e.is("connoinherit"), unenforced: !e.is("conenforced"),
				},
			})
		}
	})
	for _, e := range keys {
		r.readForeignKey(e, byOID)
	}
	return err
}

var actions = map[string]string{"r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

func (r *catalogueReader) readForeignKey(e entry, byOID map[string]entry) {
	t, parent := r.tables[e.text("conrelid")], r.tables[e.text("confrelid")]
	if parent == nil {
		t.lackIf(true, "foreign key "+e.text("conname")+", which refers to a table of an extension", false)
		return
	}
	native := &nativeKey{
		comment: r.comments[address{inConstraints, e.text("oid"), "0"}], cleared: t.named(e.numbers("confdelsetcols")),
		period: e.is("conperiod"), unenforced: !e.is("conenforced"),
	}
	for above, ok := byOID[e.text("conparentid")]; ok; above, ok = byOID[above.text("conparentid")] {
		if above.text("confrelid") != parent.oid { // the server's own, for a partition of the table referred to
			return
		}
		native.rootTable, native.rootName = r.tables[above.text("conrelid")].Name, above.text("conname")
	}
	key := schema.ForeignKey{
		Name: e.text("conname"), Columns: t.named(e.numbers("conkey")), Parent: parent.Name, ParentColumns: parent.named(e.numbers("confkey")),
		OnDelete: actions[e.text("confdeltype")], OnUpdate: actions[e.text("confupdtype")], MatchFull: e.text("confmatchtype") == "f",
		Deferrable: e.is("condeferrable"), Deferred: e.is("condeferred"), Unvalidated: !e.is("convalidated"), Native: native,
	}
	t.lackIf(len(native.cleared) > 0 && !slices.Equal(native.cleared, key.Columns), "foreign key "+key.Name+": the columns of its ON DELETE", true)
	t.ForeignKeys = append(t.ForeignKeys, key)
}

func (t *tableReading) named(numbers []string) (names []string) {
	for _, n := range numbers {
		names = append(names, t.names[n])
	}
	return names
}
