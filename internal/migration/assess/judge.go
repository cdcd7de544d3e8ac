package assess

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

var (
	errNotUTF8   = errors.New("it is not valid UTF-8")
	errNotJSON   = errors.New("it is not valid JSON")
	errNotMember = errors.New("it is not a member of the target's enum")
)

// gate refuses the values that a load into one column would.
type gate struct {
	// These have one element each, and spare FitRow an allocation.
	fitter []*schema.Fitter
	fitted record.Row
	// screens stand in for the refusals that a load leaves to the dialect or the server.
	screens []dialect.Screen
	isText  bool
}

func newGate(column schema.Column) *gate {
	return &gate{fitter: []*schema.Fitter{schema.NewFitter(column)}, fitted: make(record.Row, 1), isText: column.Type.Kind == record.String}
}

func (g *gate) check(v record.Value) error {
	g.fitted[0] = v
	if _, err := schema.FitRow(g.fitter, g.fitted); err != nil || v.Kind == record.Null {
		return err
	}
	if v = g.fitted[0]; g.isText && !utf8.Valid(v.Bytes) {
		return errNotUTF8
	}
	for _, screen := range g.screens {
		if err := screen(v); err != nil {
			return err
		}
	}
	return nil
}

// screenBy asks the target's dialect what more it refuses.
func (g *gate) screenBy(s *scanner, from schema.Type, to schema.Column, family schema.Family) {
	if s.screener == nil {
		return
	}
	passage := dialect.Passage{Source: s.plan.Source.Server, Target: s.plan.Target.Server, From: from, To: to, Family: family}
	if screen := s.screener.Screen(passage); screen != nil {
		g.screens = append(g.screens, screen)
	}
}

func (g *gate) require(why error, good func(text []byte) bool) {
	g.screens = append(g.screens, func(v record.Value) error {
		if good(v.Bytes) {
			return nil
		}
		return why
	})
}

// judge decides of one column's values what a migration would. It serves one goroutine.
type judge struct {
	*gate
	// atRisk is false if no value can be refused or changed.
	atRisk      bool
	interpreter schema.Interpreter
	// mender has the user's rules, and adviser all that the user could name.
	mender, adviser *rules.Mender
	// subject names the column in a flag.
	subject string
	// otherwise gives the column a type that holds what passes asText. It may be empty.
	otherwise string
	asText    *gate
}

// newJudge takes the column at this index of a table's Pairs.
func (s *scanner) newJudge(t *plan.Table, index int) *judge {
	pair := t.Pairs[index]
	j := &judge{gate: newGate(pair.To), mender: rules.NewMender(t.Rules, pair.To), subject: columnInFlag(t, pair.From.Name)}
	from := pair.From.Column
	j.interpreter = schema.NewInterpreter(from.Type, pair.To.Type)
	twins := s.plan.Source.Server.Product == s.plan.Target.Server.Product && from.Type.SQL == pair.To.Type.SQL
	// Only a table's catalogue vouches for its values, and only where types are enforced.
	derived := t.Query != "" || t.Source.Form == schema.View
	if derived || s.loose {
		from.Type, from.NotNull = schema.Type{}, from.NotNull && !derived
	}
	to := s.madeOrFound(t, index)
	j.screenBy(s, from.Type, pair.To, to.Family)
	switch {
	case j.isText && to.Family == schema.JSON && (from.Type.Kind == record.Null || pair.From.Family != schema.JSON):
		j.require(errNotJSON, json.Valid)
	case to.Family == schema.Enum && (s.adopted[t] || !twins):
		j.require(errNotMember, func(text []byte) bool { return slices.Contains(to.Members, string(text)) })
	}
	if j.atRisk = len(j.screens) > 0 || j.interpreter != nil || !holdsAll(pair.To, from, twins); j.atRisk {
		j.prepareAdvice(s, t, pair)
	}
	return j
}

// madeOrFound is the target's column, or an empty one if only the target's server knows its type.
func (s *scanner) madeOrFound(t *plan.Table, index int) *schema.ColumnDefinition {
	if s.adopted[t] {
		return t.Existing.Column(t.Pairs[index].To.Name)
	}
	if wanted := &t.Wanted.Columns[index]; wanted.Override == "" {
		return wanted
	}
	return &schema.ColumnDefinition{}
}

func (j *judge) prepareAdvice(s *scanner, t *plan.Table, pair plan.Pair) {
	key := t.Source.PrimaryKey()
	fixed := pair.From.Counter != nil ||
		key != nil && slices.ContainsFunc(key.Parts, func(part schema.IndexPart) bool { return part.Column == pair.From.Name })
	// A plan drops NOT NULL from a table that it makes, for a rule that gives NULL.
	advised := pair.To
	advised.NotNull = advised.NotNull && (fixed || s.adopted[t])
	j.adviser = rules.NewAdviser(advised)

	text := s.text
	text.NotNull = pair.From.NotNull || fixed
	j.asText = newGate(text)
	j.asText.screenBy(s, schema.Type{}, text, schema.Text)
	if s.adopted[t] {
		j.otherwise = replaceFlag
	} else if !fixed {
		j.otherwise = spelling.Flag("type", j.subject+"="+text.Type.SQL)
	}
}

// decide returns the rules that would change a value, which are valid until the
// next call, or why its row would be set aside.
func (j *judge) decide(v record.Value) (used []string, err error) {
	if err = j.interpreter.Apply(&v); err != nil {
		return nil, err
	}
	if err = j.check(v); err == nil && !j.mender.Watches() {
		return nil, nil
	}
	if used = j.mender.Mend(&v); len(used) > 0 {
		err = j.check(v)
	}
	return used, err
}

// advise returns the flags that would let a refused value in, if any would.
func (j *judge) advise(refused record.Value) string {
	mended := refused
	var needed []string
	if j.interpreter.Apply(&mended) == nil {
		needed = j.adviser.Mend(&mended)
	}
	if len(needed) == 0 || mended.Kind != record.Null && j.check(mended) != nil {
		return when(j.asText.check(refused) == nil, j.otherwise)
	}
	flags := make([]string, len(needed))
	for i, rule := range needed {
		flags[i] = spelling.Flag("rule", j.subject+":"+rule)
	}
	return strings.Join(flags, " ")
}
