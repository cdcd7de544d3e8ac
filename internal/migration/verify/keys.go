package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

var (
	errWholeTable = errors.New("the rows cannot be asked for by their keys")
	errNotHeld    = errors.New("the column cannot hold the key")
)

// resultOfKeys compares the rows with these keys, or all if that cannot be asked.
func (m *comparison) resultOfKeys(ctx context.Context, keys []record.Row) (result Result, err error) {
	if len(keys) == 0 {
		return result, nil
	}
	if err = m.planLookups(ctx, keys); err == nil {
		result, err = m.result(ctx, ignoreProgress)
	}
	if !errors.Is(err, errWholeTable) {
		return result, err
	}
	m.source.lookup, m.target.lookup = nil, nil
	if err := m.planPages(ctx); err != nil {
		return Result{}, err
	}
	return m.result(ctx, ignoreProgress)
}

func (m *comparison) planLookups(ctx context.Context, keys []record.Row) (err error) {
	identity := m.table.Identity
	if m.keys == 0 || !slices.EqualFunc(m.pairs[:m.keys], identity, func(p plan.Pair, name string) bool { return p.From.Name == name }) {
		return errWholeTable
	}
	loadedTo := m.source.loadedTo
	if loadedTo == nil {
		if loadedTo, err = m.loadedColumns(ctx); err != nil {
			return err
		}
	}
	columns := make([]keyColumn, m.keys)
	for i := range columns {
		columns[i] = m.newKeyColumn(m.pairs[i], loadedTo[i])
	}
	source, target := newLookup(&m.source), newLookup(&m.target)
	menders := m.source.menders()
	menders = menders[:min(len(menders), m.keys)]
	var e encoder
	var compared, loaded record.Row
	for _, key := range keys {
		if len(key) != m.keys || slices.ContainsFunc(key, func(v record.Value) bool { return v.Kind == record.Unchanged }) {
			return fmt.Errorf("a key of %s does not have one value for each of %s", m.table.Name, strings.Join(identity, ", "))
		}
		compared, loaded = append(compared[:0], key...), append(loaded[:0], key...)
		m.source.mend(menders, compared)
		meant := source.digest(&e, compared)
		inSource, err := spellKey(columns, key, (*keyColumn).inSource)
		if err != nil {
			return err
		}
		source.add(inSource, meant)
		switch inTarget, err := spellKey(columns, loaded, (*keyColumn).inTarget); {
		case err == nil:
			target.add(inTarget, meant, target.digest(&e, loaded))
		case !errors.Is(err, errNotHeld):
			return err
		}
	}
	m.source.lookup, m.target.lookup = source, target
	return nil
}

func spellKey(columns []keyColumn, key record.Row, spell func(*keyColumn, *record.Value) (string, error)) (k spelledKey, err error) {
	k.literals = make([]string, len(columns))
	for i := range columns {
		if key[i].Kind != record.Null {
			if k.literals[i], err = spell(&columns[i], &key[i]); err != nil {
				return k, err
			}
		}
		k.beyondASCII = k.beyondASCII || key[i].Kind == record.String && utf8.RuneCount(key[i].Bytes) < len(key[i].Bytes)
	}
	return k, nil
}

// keyColumn spells the values of one column of the Identity, for each side.
type keyColumn struct {
	source, target dialect.Syntax
	from           schema.Column
	to             column
	loadedTo       schema.Column
	interpreter    schema.Interpreter
	mender         *rules.Mender
	fitter         *schema.Fitter
}

func (m *comparison) newKeyColumn(pair plan.Pair, loadedTo schema.Column) keyColumn {
	return keyColumn{
		source: m.checker.Source, target: m.checker.Target,
		from: pair.From.Column, to: columnOf(m.checker.Target, m.copy.Column(pair.To.Name)), loadedTo: loadedTo,
		interpreter: schema.NewInterpreter(pair.From.Type, loadedTo.Type),
		mender:      rules.NewMender(m.source.rules, loadedTo), fitter: schema.NewFitter(loadedTo),
	}
}

func (c *keyColumn) inSource(v *record.Value) (string, error) {
	literal, err := c.source.Literal(c.from, *v)
	if err != nil {
		return "", errWholeTable
	}
	return literal, nil
}

// inTarget makes of the value what a load would. It gives one literal, or a list of those that it may be stored as.
func (c *keyColumn) inTarget(v *record.Value) (string, error) {
	if c.interpreter.Apply(v) != nil {
		return "", errNotHeld
	}
	if c.mender.Mend(v); c.fitter.Fit(v) != nil {
		return "", errNotHeld
	}
	if v.Kind == record.Null {
		return "", nil
	}
	if v.Kind == record.String && c.to.pads() {
		// The column drops trailing spaces, though its collation may count them.
		v.Bytes = bytes.TrimRight(v.Bytes, " ")
	}
	literal, err := c.target.Literal(c.loadedTo, *v)
	if c.to.loose && record.Bool <= v.Kind && v.Kind <= record.Decimal {
		// Such a column may keep a number as text.
		text, textErr := c.target.Literal(c.loadedTo, record.Value{Kind: record.String, Bytes: value.AppendText(nil, *v)})
		if err != nil {
			literal, err = text, textErr
		} else if textErr == nil {
			literal += ", " + text
		}
	}
	switch {
	case err == nil:
		return literal, nil
	case hasCause(err, dialect.BadData),
		v.Kind == record.String && !utf8.Valid(v.Bytes),
		c.to.Family == schema.Enum && !slices.Contains(c.to.Members, string(v.Bytes)):
		return "", errNotHeld
	}
	return "", errWholeTable
}
