package postgres

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

const sequencesSQL = `SELECT seqrelid, relnamespace, relname, format_type(seqtypid, NULL) AS type,
	seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle,
	has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND ` + presentSQL + ` AS readable,
	has_sequence_privilege(seqrelid, 'USAGE') AND ` + presentSQL + ` AS usable
FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid`

// sequencesAtOnce is how many are locked at a time.
const sequencesAtOnce = 100

func (r *catalogueReader) readSequences(ctx context.Context) error {
	var queries []string
	err := r.link.each(ctx, sequencesSQL, func(e entry) {
		oid := e.text("seqrelid")
		name, users := r.name(e, "relnamespace", "relname")
		if _, member := r.owners[address{inRelations, oid, "0"}]; member || !users {
			return
		}
		s := &sequence{
			typ: e.text("type"), start: e.number("seqstart"), step: e.number("seqincrement"), min: e.number("seqmin"), max: e.number("seqmax"),
			cache: e.number("seqcache"), cycles: e.is("seqcycle"), next: e.number("seqstart"), identity: r.ties[oid].internal,
		}
		if owner := r.tables[r.ties[oid].column.oid]; owner != nil {
			s.owner = owner.Name
		}
		r.sequences[oid] = r.add(inRelations, oid, "sequence", name, s)
		r.sequencesByName[name] = r.sequences[oid]
		switch {
		case e.is("readable"):
			// Only the sequence itself tells where a RESTART has left it.
			queries = append(queries, "SELECT "+oid+" AS oid, last_value, is_called FROM "+quoteTable(name))
		case e.is("usable"):
			queries = append(queries, "SELECT "+oid+" AS oid, last_value, true AS is_called FROM pg_sequence_last_value("+oid+") last_value")
		default:
			s.unread = true
		}
	})
	if err != nil || len(queries) == 0 {
		return err
	}
	var script strings.Builder
	script.WriteString("SAVEPOINT levada_sequences; ")
	for batch := range slices.Chunk(queries, sequencesAtOnce) {
		script.WriteString(strings.Join(batch, "; ") + "; ROLLBACK TO levada_sequences; ")
	}
	return r.link.each(ctx, script.String(), func(e entry) {
		s, last := r.sequences[e.text("oid")].detail.(*sequence), e.number("last_value")
		switch {
		case e.text("last_value") == "":
		case !e.is("is_called"):
			s.next = last
		case s.step > 0 && last > math.MaxInt64-s.step:
			s.next = math.MaxInt64
		case s.step < 0 && last < math.MinInt64-s.step:
			s.next = math.MinInt64
		default:
			s.next = last + s.step
		}
	})
}

// linkSequences counts a column's uses of sequences, and gives it a Counter in
// place of a default that merely takes the next value of one.
func (r *catalogueReader) linkSequences(t *tableReading, column *schema.ColumnDefinition, always bool) {
	native := column.Native.(*nativeColumn)
	slices.SortFunc(native.owns, func(a, b *object) int { return compareNames(a.was, b.was) })
	for _, o := range native.owns {
		s := o.detail.(*sequence)
		if s.column = column.Name; s.identity {
			native.counter = o
		}
	}
	for _, o := range native.uses {
		s, ok := o.detail.(*sequence)
		if !ok {
			continue
		}
		s.users, s.shared = s.users+1, s.shared || s.owner != t.Name
		if t.Partition {
			s.partitions++
		}
		if column.Family == schema.Integer && column.Default != nil && isNextValue(column.Default.SQL) {
			native.counter, column.Default = o, nil
		}
	}
	if native.counter != nil {
		s := native.counter.detail.(*sequence)
		column.Counter = &schema.Counter{Next: s.next, Step: s.step, Always: always}
	}
}

func isNextValue(sql string) bool {
	tokens, _ := sqlexpr.Lexicon{}.Tokens(sql)
	return len(tokens) == 6 && tokens[0].Is("nextval") && tokens[2].Kind == sqlexpr.TextToken && tokens[4].Is("regclass")
}

var nextValueByName = regexp.MustCompile(`^nextval\(\('([^']+)'::text\)::regclass\)$`)

// sequenceNamedIn finds the sequence of a default that looks it up by name at each insert, as
// old schemas do. The server records no dependency for that. It returns nil for any other default.
func (r *catalogueReader) sequenceNamedIn(sql, home string) *object {
	match := nextValueByName.FindStringSubmatch(sql)
	if match == nil {
		return nil
	}
	tokens, _ := sqlexpr.Lexicon{}.Tokens(match[1])
	for i, token := range tokens {
		if token.Kind == sqlexpr.WordToken {
			tokens[i].Text = sqlexpr.Fold(token.Text)
		}
	}
	if len(tokens) != 1 {
		name, _ := qualifiedName(tokens)
		return r.sequencesByName[name]
	}
	// The search path of the application is not known, but will have the table's schema.
	for _, in := range append([]string{home}, nativeServerOf(r.catalogue.Server).path...) {
		if o := r.sequencesByName[schema.TableName{Schema: in, Name: tokens[0].Text}]; o != nil {
			return o
		}
	}
	return nil
}
