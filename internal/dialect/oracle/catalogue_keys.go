package oracle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// indexFacts is an index before it is known whether a constraint stands for it.
type indexFacts struct {
	schema.Index
	table *schema.Definition
	kind  string
	// serves says that it keeps a primary key or a unique constraint.
	serves bool
}

// nativeIndex marks a unique index that is no constraint, and so cannot be referred to.
type nativeIndex struct{}

func (r *cataloguer) keyReadings() []reading {
	return []reading{
		{`SELECT table_owner, table_name, owner, index_name, index_type, uniqueness, generated, leaf_blocks FROM all_indexes
WHERE {table_owner} AND index_type <> 'LOB' ORDER BY index_name`, r.ofTable(r.readIndex)},
		{"SELECT index_owner, index_name, column_name, descend FROM all_ind_columns WHERE {table_owner} ORDER BY column_position", func(row []string) {
			if index := r.indexes[nameOf(row)]; index != nil {
				index.Parts = append(index.Parts, schema.IndexPart{Column: row[2], Descending: row[3] == "DESC"})
			}
		}},
		{"SELECT index_owner, index_name, column_position, column_expression FROM all_ind_expressions WHERE {table_owner}", r.readIndexExpression},
		{"SELECT owner, constraint_name, column_name FROM all_cons_columns WHERE {owner} AND position IS NOT NULL ORDER BY position", func(row []string) {
			r.parts[nameOf(row)] = append(r.parts[nameOf(row)], row[2])
		}},
		{`SELECT owner, table_name, constraint_name, constraint_type, status, validated, generated, deferrable, index_owner, index_name, search_condition
FROM all_constraints WHERE {owner} AND constraint_type IN ('P', 'U', 'C') ORDER BY constraint_type, constraint_name`, r.ofTable(r.readConstraint)},
		{`SELECT k.owner, k.table_name, k.constraint_name, k.status, k.validated, k.deferrable, k.deferred, k.delete_rule, p.owner, p.table_name, p.column_name
FROM all_constraints k LEFT JOIN all_cons_columns p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name
WHERE {k.owner} AND k.constraint_type = 'R' ORDER BY k.owner, k.constraint_name, p.position`, r.ofTable(r.readForeignKey)},
	}
}

func (r *cataloguer) readIndex(table *schema.Definition, facts []string) {
	const blockBytes = 8 << 10
	index := &indexFacts{table: table, kind: facts[2]}
	index.Name, index.Unique, index.Bytes = dialect.When(facts[4] != "Y", facts[1]), facts[3] == "UNIQUE", toInt64(facts[5])*blockBytes
	if strings.HasSuffix(index.kind, "DOMAIN") || index.kind == "VECTOR" {
		index.Method = strings.ToLower(index.kind)
	}
	r.indexes[nameOf(facts)], r.order = index, append(r.order, index)
}

var justAName = regexp.MustCompile(`^(?:"([^"]+)"|SYS_EXTRACT_UTC\("([^"]+)"\))$`)

// readIndexExpression also gets each column that is descending or has a zone, which the server keeps as an expression.
func (r *cataloguer) readIndexExpression(row []string) {
	index, at := r.indexes[nameOf(row)], toInt(row[2])-1
	if index == nil || at < 0 || at >= len(index.Parts) {
		return
	}
	part := &index.Parts[at]
	if match := justAName.FindStringSubmatch(strings.TrimSpace(row[3])); match != nil {
		part.Column = match[1] + match[2]
	} else if index.table.Column(part.Column) == nil { // else it is a virtual column
		part.Column, part.Expression = "", readExpression(strings.TrimSpace(row[3]), index.table, r.Server)
	}
}

// checkName is Check.Native. It is also one that the server made up.
type checkName string

var notNullCheck = regexp.MustCompile(`^"([^"]+)" IS NOT NULL$`)

func (r *cataloguer) readConstraint(table *schema.Definition, facts []string) {
	name, kind, enabled, validated := facts[0], facts[1], facts[2] == "ENABLED", facts[3] == "VALIDATED"
	shown, condition := dialect.When(facts[4] != "GENERATED NAME", name), strings.TrimSpace(facts[8])
	switch {
	case !enabled:
		table.Lacks = append(table.Lacks, schema.Lack{Subject: "constraint " + name + ", which is disabled"})
	case kind == "C":
		if match := notNullCheck.FindStringSubmatch(condition); match != nil && (table.Column(match[1]) == nil || table.Column(match[1]).NotNull) {
			return
		}
		table.Checks = append(table.Checks, schema.Check{
			Name: shown, Condition: readExpression(condition, table, r.Server), Unvalidated: !validated, Native: checkName(name),
		})
	default:
		key := schema.Index{Name: shown, Primary: kind == "P", Unique: true, Deferrable: facts[5] == "DEFERRABLE"}
		for _, column := range r.parts[schema.TableName{Schema: table.Name.Schema, Name: name}] {
			key.Parts = append(key.Parts, schema.IndexPart{Column: column})
		}
		owner := facts[6]
		if owner == "" {
			owner = table.Name.Schema
		}
		r.addKey(table, name, key, r.indexes[schema.TableName{Schema: owner, Name: facts[7]}], validated)
	}
}

func (r *cataloguer) addKey(table *schema.Definition, name string, key schema.Index, index *indexFacts, validated bool) {
	// A unique index vouches for the rows that the constraint has not looked at.
	vouched := validated || index != nil && index.Unique
	if !vouched || !hasColumns(table, key) {
		table.Lacks = append(table.Lacks, schema.Lack{Subject: "key " + name + dialect.When(!vouched, ", which is not validated")})
		return
	}
	if index != nil {
		// A wider index may keep a key, and is then one of its own too.
		index.serves, key.Bytes = index.serves || len(index.Parts) == len(key.Parts), index.Bytes
	}
	table.Indexes = append(table.Indexes, key)
}

// hasColumns is false of an index on what is hidden, such as the id of an object.
func hasColumns(table *schema.Definition, index schema.Index) bool {
	return len(index.Parts) > 0 && !slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool {
		return part.Expression == nil && table.Column(part.Column) == nil
	})
}

func (r *cataloguer) addPlainIndexes() {
	for _, index := range r.order {
		table := index.table
		if !hasColumns(table, index.Index) {
			continue
		}
		// Such an index serves no range, so each page would scan the table.
		if first := table.Column(index.Parts[0].Column); first != nil && index.Unique && strings.HasSuffix(index.kind, "/REV") {
			first.Disordered = true
		}
		if strings.HasSuffix(index.kind, "BITMAP") {
			table.Lacks = append(table.Lacks, schema.Lack{Subject: "index " + index.Name + ": BITMAP"})
		}
		if !index.serves {
			index.Native = nativeIndex{}
			table.Indexes = append(table.Indexes, index.Index)
		}
	}
}

// readForeignKey gets a row for each column of the parent.
func (r *cataloguer) readForeignKey(table *schema.Definition, facts []string) {
	name, last := facts[0], len(table.ForeignKeys)-1
	if facts[1] != "ENABLED" || facts[7] == "" {
		lack := schema.Lack{Subject: "foreign key " + name + ", which is disabled"}
		if facts[1] == "ENABLED" {
			lack.Subject = "foreign key " + name + ", whose parent the user may not see"
		}
		if !slices.Contains(table.Lacks, lack) {
			table.Lacks = append(table.Lacks, lack)
		}
		return
	}
	if last < 0 || table.ForeignKeys[last].Name != name {
		last, table.ForeignKeys = last+1, append(table.ForeignKeys, schema.ForeignKey{
			Name: name, Columns: r.parts[schema.TableName{Schema: table.Name.Schema, Name: name}], Parent: nameOf(facts[6:]),
			Unvalidated: facts[2] != "VALIDATED", Deferrable: facts[3] == "DEFERRABLE", Deferred: facts[4] == "DEFERRED",
			OnDelete: dialect.When(facts[5] != "NO ACTION", facts[5]),
		})
	}
	table.ForeignKeys[last].ParentColumns = append(table.ForeignKeys[last].ParentColumns, facts[8])
}
