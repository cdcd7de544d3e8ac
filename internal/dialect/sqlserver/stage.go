package sqlserver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

const (
	stage     = "#levada_stage"
	dropStage = "DROP TABLE IF EXISTS " + stage
	// miscount is what our own RAISERROR says.
	miscount = "levada: the number of rows differs"
)

// stageType is the type in which the values of a column travel. Text is UTF-16, which the server converts.
func stageType(t columnType) columnType {
	switch holds := t.holds(""); {
	case t.name == "nchar" || t.name == "binary":
		return t
	case t.name == "sql_variant":
		return sized("nvarchar", maxInRow/2)
	case holds.Kind == record.String:
		return sized("nvarchar", cmp.Or(int(holds.Length), unbounded))
	case holds.Kind == record.Bytes:
		return sized("varbinary", cmp.Or(int(holds.Length), unbounded))
	}
	return t
}

// name is that of the column in the stage.
func (c sentColumn) name() string { return "c" + strconv.Itoa(c.field) }

// declaration is of varying length, so that the stage's rows fit a page wherever the table's do.
func (c sentColumn) declaration() string {
	t := stageType(c.typ)
	t.name = cmp.Or(varyingTypes[t.name], t.name)
	return words(c.name(), t.String(), collate(c.typ.collation), "NULL")
}

var varyingTypes = map[string]string{"char": "varchar", "nchar": "nvarchar", "binary": "varbinary"}

// converted gives the staged value the column's type, so that keys compare as the table's index does.
func (c sentColumn) converted() string {
	switch t := c.typ; {
	case t.isNarrow():
		return castAs(c.name(), sized("varchar", cmp.Or(t.size, unbounded)).String())
	case t.name == "xml":
		return "CONVERT(xml, " + c.name() + ", 1)" // which keeps white space
	case t.name == "hierarchyid" || t.name == "geometry" || t.name == "geography" || t.name == "sql_variant":
		return castAs(c.name(), t.name)
	}
	return c.name()
}

var (
	errNotInCodePage = errors.New("its code page lacks a character of the text, or takes too many bytes for it; nvarchar has every character")
	errNotXML        = errors.New("it is not well-formed XML, or declares an encoding other than UTF-16")
	errNotJSON       = errors.New("it is not a JSON object or array")
	errIdentity      = errors.New("the row that has this key has another identity value, which the server cannot change")
)

// misfit is a condition for a staged value that the server would alter silently, or
// would refuse at the cost of the transaction. It is empty if there can be none.
func (c sentColumn) misfit() (condition string, why error) {
	switch {
	case c.typ.isNarrow() && c.encoder.page == nil:
		return castAs(castAs(c.converted(), "nvarchar(max)"), "varbinary(max)") + " <> " + castAs(c.name(), "varbinary(max)"), errNotInCodePage
	case c.typ.name == "xml":
		return c.name() + " IS NOT NULL AND TRY_CONVERT(xml, " + c.name() + ", 1) IS NULL", errNotXML
	case c.typ.name == "json":
		return "ISJSON(" + c.name() + ") = 0", errNotJSON
	}
	return "", nil
}

func (l *load) staged(ctx context.Context, rows *watchedSource) error {
	link := l.conn.link
	// One that a failed load left goes with the transaction, or here.
	create := dropStage + ";\nCREATE TABLE " + stage + " (" + list(l.sent, sentColumn.declaration) + ", n bigint NOT NULL)"
	if _, err := link.exec(ctx, create); err != nil {
		return err
	}
	var names []string
	for _, c := range l.sent {
		names = append(names, c.name())
	}
	stored, err := l.copyIn(ctx, stage, append(names, "n"), rows, true)
	switch {
	case err != nil || rows.err != nil:
		return err
	case stored != rows.count:
		return dialect.Errorf(dialect.Transient, "the server staged %d rows of %d, and gave no reason", stored, rows.count)
	case stored > 0:
		if err := l.screenStage(ctx); err != nil {
			return err
		}
		if err := l.apply(ctx, stored); err != nil {
			return err
		}
	}
	_, err = link.exec(ctx, dropStage)
	return err
}

func (l *load) screenStage(ctx context.Context) error {
	for _, c := range l.sent {
		from, why := c.misfit()
		if from != "" {
			from = stage + " WHERE " + from
		} else if c.is("is_identity") && !c.isKey && (l.Statement == dialect.Upsert || l.Statement == dialect.Update) {
			from, why = l.joined()+" WHERE t."+quote(c.Name)+" <> s."+c.name(), errIdentity
		} else {
			continue
		}
		if found, err := l.conn.link.facts(ctx, "SELECT TOP (1) 1 AS found FROM "+from); err != nil {
			return err
		} else if len(found) > 0 {
			return badValue(c.Name, why)
		}
	}
	return nil
}

func (l *load) apply(ctx context.Context, count int64) (err error) {
	if l.Statement == dialect.DeleteOne {
		return l.deleteEach(ctx, count)
	}
	link, sql := l.conn.link, l.statement(count)
	if sql == "" {
		return nil
	}
	inserts := l.Statement != dialect.Update && l.Statement != dialect.Delete
	if inserts && slices.ContainsFunc(l.sent, func(c sentColumn) bool { return c.is("is_identity") }) {
		setting := "SET IDENTITY_INSERT " + quoteTable(l.table.name)
		if _, err := link.exec(ctx, setting+" ON"); err != nil {
			return err
		}
		defer func() {
			if _, failure := link.exec(ctx, setting+" OFF"); failure != nil {
				l.conn.Retire()
				err = cmp.Or(err, failure)
			}
		}()
	}
	if _, err = link.exec(ctx, sql); hasNumber(err, firstUserError) && strings.HasPrefix(err.Error(), miscount) {
		return l.shortfall()
	}
	return err
}

// statement takes the rows from the stage. It is empty if they can change nothing.
func (l *load) statement(count int64) string {
	table := quoteTable(l.table.name)
	names := list(l.sent, func(c sentColumn) string { return quote(c.Name) })
	settable := slices.DeleteFunc(slices.Clone(l.sent), func(c sentColumn) bool { return c.isKey || c.is("is_identity") })
	set := list(settable, func(c sentColumn) string { return quote(c.Name) + " = s." + c.name() })
	switch l.Statement {
	case dialect.Insert:
		// The order decides the identity values that the server gives.
		return "INSERT INTO " + table + " (" + names + ") SELECT " + list(l.sent, sentColumn.converted) + " FROM " + stage + " ORDER BY n;\n" +
			"IF ROWCOUNT_BIG() <> " + digits(count) + " RAISERROR(N'" + miscount + "', 16, 1)"
	case dialect.Update:
		return dialect.When(set != "", "UPDATE t SET "+set+" FROM "+l.joined())
	case dialect.Delete:
		return "DELETE t FROM " + l.joined()
	}
	// MERGE refuses a duplicate even under IGNORE_DUP_KEY.
	return words("MERGE INTO "+table+" WITH (HOLDLOCK) AS t USING "+l.winners()+" ON "+l.match(),
		dialect.When(l.Statement == dialect.Upsert && set != "", "WHEN MATCHED THEN UPDATE SET "+set),
		"WHEN NOT MATCHED THEN INSERT ("+names+") VALUES ("+list(l.sent, func(c sentColumn) string { return "s." + c.name() })+");")
}

func (l *load) joined() string {
	return quoteTable(l.table.name) + " AS t JOIN " + l.winners() + " ON " + l.match()
}

func (l *load) keys() []sentColumn {
	return slices.DeleteFunc(slices.Clone(l.sent), func(c sentColumn) bool { return !c.isKey })
}

func (l *load) matchesNull() bool {
	return l.Statement == dialect.Update || l.Statement == dialect.Delete
}

// winners has one row for each key. Where NULL matches nothing, every row with one wins.
func (l *load) winners() string {
	wins := "place = 1"
	for _, c := range l.keys() {
		wins += dialect.When(!c.NotNull && !l.matchesNull(), " OR "+c.name()+" IS NULL")
	}
	return "(SELECT * FROM (SELECT " + list(l.sent, func(c sentColumn) string { return c.converted() + " AS " + c.name() }) +
		", ROW_NUMBER() OVER (PARTITION BY " + list(l.keys(), sentColumn.converted) + " ORDER BY n" + dialect.When(l.Statement != dialect.InsertIgnore, " DESC") +
		") AS place FROM " + stage + ") AS ranked WHERE " + wins + ") AS s"
}

func (l *load) match() string {
	return dialect.JoinWith(l.keys(), " AND ", func(c sentColumn) string {
		ours, theirs := "s."+c.name(), "t."+quote(c.Name)
		if c.NotNull || !l.matchesNull() {
			return theirs + " = " + ours
		}
		return "(" + theirs + " = " + ours + " OR " + theirs + " IS NULL AND " + ours + " IS NULL)"
	})
}
