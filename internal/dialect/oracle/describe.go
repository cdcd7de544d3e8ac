package oracle

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	publicSchema = "PUBLIC"
	// maxSynonyms ends a ring of them.
	maxSynonyms = 16
)

// object is a table, a view or a synonym.
type object struct {
	name               schema.TableName
	synonym, temporary bool
}

func (c *conn) Describe(ctx context.Context, name schema.TableName) (table *schema.Table, err error) {
	err = c.do(ctx, func() error {
		found, err := c.link.resolve(ctx, name)
		if err == nil {
			table, err = c.link.describe(ctx, found)
		}
		return err
	})
	return table, err
}

const objectsWhere = "SELECT owner, object_name, object_type, temporary FROM all_objects WHERE object_type IN ('TABLE', 'VIEW', 'SYNONYM') AND "

func (l *link) objects(ctx context.Context, where string, args ...any) (found []object, _ error) {
	rows, err := l.texts(ctx, objectsWhere+where, args...)
	for _, row := range rows {
		found = append(found, object{schema.TableName{Schema: row[0], Name: row[1]}, row[2] == "SYNONYM", row[3] == "Y"})
	}
	return found, err
}

const exactly = "owner IN (:p1, :p2) AND object_name = :p3"

// resolve looks where the server would: with no schema, in the default one and then among public synonyms.
func (l *link) resolve(ctx context.Context, name schema.TableName) (object, error) {
	missing := dialect.Errorf(dialect.Missing, "table %s does not exist, or the user has no GRANT on it", name)
	if _, held := l.server.charset.measure(name.String()); !held || len(name.String()) > 4*maxNameBytes {
		return object{}, missing
	}
	owner, fallback := cmp.Or(name.Schema, l.server.schema), cmp.Or(name.Schema, publicSchema)
	for _, where := range []string{exactly, "UPPER(owner) IN (UPPER(:p1), UPPER(:p2)) AND UPPER(object_name) = UPPER(:p3)"} {
		found, err := l.objects(ctx, where, owner, fallback, name.Name)
		if err != nil {
			return object{}, err
		}
		if own := slices.DeleteFunc(slices.Clone(found), func(o object) bool { return o.name.Schema == publicSchema }); len(own) > 0 {
			found = own
		}
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return object{}, dialect.Errorf(dialect.Missing, "table %s does not exist; spell it as %s or as %s", name, found[0].name, found[1].name)
		}
	}
	return object{}, missing
}

// follow returns what a synonym stands for. It is not local if that is in another database.
func (l *link) follow(ctx context.Context, o object) (_ object, local bool, _ error) {
	start := o.name
	for range maxSynonyms {
		if !o.synonym {
			return o, true, nil
		}
		rows, err := l.texts(ctx, "SELECT table_owner, table_name, db_link FROM all_synonyms WHERE owner = :p1 AND synonym_name = :p2", o.name.Schema, o.name.Name)
		if err != nil || len(rows) == 1 && rows[0][2] != "" {
			return o, false, err
		} else if len(rows) != 1 {
			break
		}
		found, err := l.objects(ctx, exactly, rows[0][0], rows[0][0], rows[0][1])
		if err != nil {
			return o, false, err
		} else if len(found) != 1 {
			break
		}
		o = found[0]
	}
	return o, false, dialect.Errorf(dialect.Missing, "synonym %s stands for no table or view on which the user has a GRANT", start)
}

const describeKeys = `SELECT c.column_name, c.position FROM all_constraints k
JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name AND c.table_name = k.table_name
WHERE k.owner = :p1 AND k.table_name = :p2 AND k.constraint_type = 'P' AND k.status = 'ENABLED'
UNION ALL SELECT NULL, 0 FROM all_constraints WHERE owner = :p3 AND table_name = :p4 AND constraint_type = 'U' AND status = 'ENABLED'
UNION ALL SELECT NULL, 0 FROM all_indexes WHERE table_owner = :p5 AND table_name = :p6 AND uniqueness = 'UNIQUE' AND index_type <> 'LOB'
ORDER BY 2`

func (l *link) describe(ctx context.Context, o object) (*schema.Table, error) {
	base, local, err := l.follow(ctx, o)
	if err != nil {
		return nil, err
	}
	// A temporary table keeps nothing that is committed to it.
	table := &schema.Table{Name: o.name, Transactional: !base.temporary}
	if o.name.Schema == publicSchema {
		table.Name.Schema = ""
	}
	if !local {
		return table, l.describeRemote(ctx, table)
	}
	owner, name := base.name.Schema, base.name.Name
	columns, err := l.texts(ctx, "SELECT "+columnFacts+" FROM all_tab_cols c WHERE c.owner = :p1 AND c.table_name = :p2 AND "+usersColumns+
		" ORDER BY "+columnOrder, owner, name)
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, dialect.Errorf(dialect.Missing, "table %s has no column that the user may see", o.name)
	}
	for _, facts := range columns {
		table.Columns = append(table.Columns, readColumn(facts, l.server.charset).Column)
	}
	keys, err := l.texts(ctx, describeKeys, owner, name, owner, name, owner, name)
	for _, row := range keys {
		if table.Unique = true; row[0] != "" {
			table.PrimaryKey = append(table.PrimaryKey, row[0])
		}
	}
	return table, err
}

// describeRemote asks the query, since this catalogue knows nothing of the table.
func (l *link) describeRemote(ctx context.Context, table *schema.Table) error {
	q := &query{sql: "SELECT * FROM " + quoteTable(table.Name)}
	err := l.describeQuery(ctx, q)
	for _, c := range q.columns {
		table.Columns = append(table.Columns, schema.Column{Name: c.column, Type: c.describe(l.server.charset, c.width)})
	}
	return err
}

// The columns of ALL_TAB_COLS that readColumn takes. The last is a LONG.
const (
	columnFacts = "c.column_name, c.data_type, c.data_type_owner, c.data_length, c.data_precision, c.data_scale, c.char_length, c.char_used, " +
		"c.nullable, c.virtual_column, c.hidden_column, c.identity_column, c.default_on_null, c.collation, c.data_default"
	// usersColumns include the invisible ones and the mark of an archived row, and not the unused.
	usersColumns = "(c.hidden_column = 'NO' OR c.user_generated = 'YES' AND c.column_name NOT LIKE 'SYS%$' OR c.column_name = 'ORA_ARCHIVE_STATE')"
	columnOrder  = "c.column_id, c.internal_column_id"
)

// nativeColumn is what only Oracle has of a column.
type nativeColumn struct {
	invisible, identity, defaultOnNull bool
	// collation is empty for the usual one.
	collation string
	// expression is that of a default or of a virtual column.
	expression string
	// sequence gives its default or its identity.
	sequence schema.TableName
}

func readColumn(facts []string, set charset) schema.ColumnDefinition {
	native := &nativeColumn{
		invisible: facts[10] == "YES", identity: facts[11] == "YES", defaultOnNull: facts[12] == "YES",
		collation: dialect.When(facts[13] != "USING_NLS_COMP", facts[13]), expression: strings.TrimSpace(facts[14]),
	}
	if strings.EqualFold(native.expression, "NULL") { // what is left of a default that was removed
		native.expression = ""
	}
	s := shapeOf(facts)
	return schema.ColumnDefinition{
		Column: schema.Column{
			Name: facts[0], Type: s.describe(set, toInt(facts[3])), NotNull: facts[8] == "N", HasDefault: native.expression != "" || native.identity,
			// An XMLTYPE is a virtual column too, over one that is hidden.
			Generated: facts[9] == "YES" && native.expression != "",
		},
		Was: facts[0], Family: s.family(), Native: native,
		Folds: strings.HasSuffix(native.collation, "_CI") || strings.HasSuffix(native.collation, "_AI"),
	}
}

func shapeOf(facts []string) shape {
	name, owner, bytes, precision, scale, chars := facts[1], facts[2], toInt(facts[3]), toInt(facts[4]), facts[5], toInt(facts[6])
	if owner != "" && name != typeXML {
		return shape{name: owner + "." + name}
	}
	s := parseShape(name)
	switch s.name {
	case typeNumber:
		if scale != "" {
			s.size, s.scale = cmp.Or(precision, maxPrecision), toInt(scale)
		}
	case typeFloat:
		s.size = cmp.Or(precision, maxFloatBits)
	case typeChar, typeVarchar, typeNChar, typeNVarchar:
		s.size, s.inChars = max(chars, 1), facts[7] == "C" && !s.isNational()
	case typeRaw, typeURowID:
		s.size = bytes
	}
	return s
}
