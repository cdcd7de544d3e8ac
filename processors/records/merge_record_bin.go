package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

// maxMergedAttributes leaves room within the engine's limit for a flowfile's attributes.
const maxMergedAttributes = 240 << 10

// merging is the work on one bin. It walks the members twice, and holds one at a time.
type merging struct {
	*mergeRecord
	session *flow.Session
	bin     flow.Bin
	// schema holds the rows of every member.
	schema     *record.Schema
	attributes mergedAttributes
}

func (p *mergeRecord) Empty(_ context.Context, session *flow.Session, bin flow.Bin) (string, map[string]string, error) {
	m := &merging{mergeRecord: p, session: session, bin: bin}
	m.attributes.unique = p.config.Text("attribute_strategy") == "keep_all_unique_attributes"
	merged := session.Merge()
	reason := cmp.Or(whyDue(p.config, bin), "end of input")
	err := m.checkComplete(reason)
	if err == nil {
		err = m.survey()
	}
	if err == nil {
		err = m.write(merged)
	}
	if err != nil {
		session.Remove(merged)
		return "failure", map[string]string{mergeError: briefReason(err)}, nil
	}
	merged.Set("merge.count", strconv.FormatInt(bin.Count, 10))
	merged.Set("merge.bin.age", strconv.FormatInt(time.Since(bin.Opened).Milliseconds(), 10))
	merged.Set("merge.completion.reason", reason)
	id, _ := merged.Attribute("uuid")
	session.Transfer(merged, "merged")
	return "original", map[string]string{"merge.uuid": id}, nil
}

// fragmented also holds for a set that was begun before the strategy was changed.
func (m *merging) fragmented() bool { return defragments(m.config) || m.bin.Expected > 0 }

func (m *merging) checkComplete(reason string) error {
	if !m.fragmented() || m.bin.Count == m.bin.Expected {
		return nil
	}
	if m.bin.Expected == 0 {
		return fmt.Errorf("none of the %d fragments of its set has fragment.count; have their source write it, or use bin_packing", m.bin.Count)
	}
	fix := "raise that and retry them all"
	if reason != maxBinAge && reason != maxBins {
		fix = "find what became of the others and retry them together"
	}
	return fmt.Errorf("its set had %d of %d fragments when it stopped waiting (%s); %s", m.bin.Count, m.bin.Expected, reason, fix)
}

// survey finds the attributes and the schema. Bin packing has sorted inputs by
// schema, so it opens only the first.
func (m *merging) survey() error {
	var previous *flow.Place
	for member, err := range m.session.Members() {
		if err == nil && m.fragmented() {
			previous, err = m.checkFragment(member, previous)
		}
		if err == nil && (m.fragmented() || m.schema == nil) {
			err = m.read(member, func(in *recordio.Input) (err error) {
				m.schema, err = widenSchema(cmp.Or(m.schema, in.Schema()), in.Schema())
				return err
			})
		}
		if err == nil {
			err = m.attributes.add(member)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFragment sees to it that the right number of fragments are also the right ones.
func (m *merging) checkFragment(member *flow.FlowFile, previous *flow.Place) (*flow.Place, error) {
	place, err := placeOfFragment(member)
	switch {
	case err != nil:
	case place.Expected != 0 && place.Expected != m.bin.Expected:
		err = fmt.Errorf("fragments of its set disagree on fragment.count: %d and %d", place.Expected, m.bin.Expected)
	case previous == nil || place.Rank < 0:
	case previous.Rank < 0:
		err = errors.New("only some fragments of its set have fragment.index; keep the original out of the set")
	case place.Rank != previous.Rank+1:
		err = fmt.Errorf("in its set, fragment.index %d follows %d, so a fragment is repeated or missing", place.Rank, previous.Rank)
	}
	return &place, err
}

func (m *merging) read(member *flow.FlowFile, use func(*recordio.Input) error) error {
	in, err := recordio.Read(m.reader, m.session, member)
	if err == nil {
		defer in.Close()
		err = use(in)
	}
	if err != nil {
		id, _ := member.Attribute("uuid")
		return fmt.Errorf("flowfile %s of its bin: %w", id, err)
	}
	return nil
}

func (m *merging) write(merged *flow.FlowFile) error {
	for name, value := range m.attributes.values {
		merged.Set(name, value)
	}
	out, err := recordio.Write(m.writer, m.session, merged, m.schema)
	if err != nil {
		return err
	}
	for member, err := range m.session.Members() {
		if err != nil {
			return err
		}
		err := m.read(member, func(in *recordio.Input) error {
			if !m.fragmented() && !slices.EqualFunc(in.Schema().Fields, m.schema.Fields, sameField) {
				return errors.New("the reader's settings have changed while it waited; retry the bin")
			}
			_, err := copyRows(out, in, allRows)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	m.session.Count(out.Rows)
	return nil
}

func sameField(a, b record.Field) bool {
	return a.Name == b.Name && a.Kind == b.Kind && slices.Equal(a.Also, b.Also) &&
		a.Bits == b.Bits && a.Precision == b.Precision && a.Scale == b.Scale && a.SQLType == b.SQLType
}

// widenSchema gives a schema for the rows of both, whose types can differ if they were inferred.
func widenSchema(a, b *record.Schema) (*record.Schema, error) {
	const fix = "; give the reader one schema for all"
	if len(a.Fields) != len(b.Fields) {
		return nil, fmt.Errorf("it has %d columns and earlier fragments have %d"+fix, len(b.Fields), len(a.Fields))
	}
	wide := &record.Schema{Name: a.Name, Fields: slices.Clone(a.Fields)}
	for i, other := range b.Fields {
		switch field := &wide.Fields[i]; {
		case field.Name != other.Name:
			return nil, fmt.Errorf("its column %d is %q, and that of earlier fragments is %q"+fix, i+1, other.Name, field.Name)
		case rowfile.HoldsJSON(*field) != rowfile.HoldsJSON(other):
			return nil, fmt.Errorf("column %q holds nested values in only some fragments"+fix, field.Name)
		default:
			widenField(field, other)
		}
	}
	return wide, nil
}

func widenField(field *record.Field, other record.Field) {
	for _, kind := range append([]record.Kind{other.Kind}, other.Also...) {
		if field.Kind == record.Null {
			field.Kind = kind
		} else if kind != field.Kind && kind != record.Null && !slices.Contains(field.Also, kind) {
			field.Also = append(slices.Clip(field.Also), kind)
		}
	}
	if field.Bits != other.Bits {
		field.Bits = 0
	}
	if field.Precision != other.Precision || field.Scale != other.Scale {
		field.Precision, field.Scale = 0, 0
	}
	if field.SQLType != other.SQLType && !rowfile.HoldsJSON(other) {
		field.SQLType = ""
	}
}

// mergedAttributes are those on which the members agree.
type mergedAttributes struct {
	// unique keeps those that some members lack.
	unique bool
	values map[string]string
	// seen has the names of values, and those that were dropped from it.
	seen map[string]bool
	size int
}

func (a *mergedAttributes) add(member *flow.FlowFile) error {
	const entryOverhead = 32
	first := a.values == nil
	if first {
		a.values, a.seen = map[string]string{}, map[string]bool{}
	}
	for name, kept := range a.values {
		if value, found := member.Attribute(name); found && value != kept || !found && !a.unique {
			delete(a.values, name)
			a.size -= len(kept)
		}
	}
	if !first && !a.unique {
		return nil
	}
	for name, value := range member.Attributes() {
		if !a.seen[name] {
			a.values[name], a.seen[name] = value, true
			a.size += len(name) + len(value) + entryOverhead
		}
	}
	if a.size > maxMergedAttributes {
		return fmt.Errorf("the attributes of its bin pass the limit of %d KiB; keep only common ones, or remove some first", maxMergedAttributes>>10)
	}
	return nil
}
