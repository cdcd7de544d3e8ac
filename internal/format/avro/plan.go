package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	hamba "github.com/hamba/avro/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// Java writes names with letters beyond ASCII, and its files must be readable.
func init() { hamba.SkipNameValidation = true }

// plan is a schema compiled for reading. It never changes, and readers share it.
type plan struct {
	root   *node
	fields []*node
	schema record.Schema
	// batch says that the rows are changes, to these tables.
	batch  bool
	tables []*layout
}

// Each chunk of a table repeats its header, and parsing costs more than reading
// a small chunk. The cache is emptied when its schemas' text passes cachedBytes.
const cachedBytes = 1 << 20

var cache struct {
	sync.Mutex
	plans map[planKey]*plan
	bytes int
}

// planKey is a schema, or the tables of a batch.
type planKey struct {
	text  string
	batch bool
}

func planFor(text []byte) (*plan, error) { return cachedPlan(text, false, len(text), compilePlan) }

func batchPlanFor(tables []byte, schemaBytes int) (*plan, error) {
	return cachedPlan(tables, true, len(tables)+schemaBytes, compileBatch)
}

func cachedPlan(text []byte, batch bool, size int, compile func([]byte) (*plan, error)) (*plan, error) {
	cache.Lock()
	p := cache.plans[planKey{string(text), batch}]
	cache.Unlock()
	if p != nil {
		return p, nil
	}
	p, err := compile(text)
	if err != nil {
		return nil, malformed("the schema: %.200v", err)
	}
	if size > maxHeaderBytes {
		return p, nil
	}
	cache.Lock()
	defer cache.Unlock()
	if cache.plans == nil || cache.bytes+size > cachedBytes {
		cache.plans, cache.bytes = map[planKey]*plan{}, 0
	}
	cache.plans[planKey{string(text), batch}] = p
	cache.bytes += size
	return p, nil
}

func parseSchema(text []byte) (hamba.Schema, error) {
	if len(text) == 0 {
		return nil, errors.New("the header has none")
	}
	var tree any
	if err := json.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	if err := prune(tree, 0); err != nil {
		return nil, err
	}
	text, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	return hamba.ParseBytesWithCache(text, "", &hamba.SchemaCache{})
}

// prune removes defaults and aliases, and refuses a tree that passes a limit.
// Reading with the file's own schema needs neither. hamba refuses defaults that
// other programs write, and does unbounded work to check those of nested records.
func prune(tree any, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	var children []any
	switch tree := tree.(type) {
	case object:
		delete(tree, "default")
		delete(tree, "aliases")
		name, _ := tree["name"].(string)
		namespace, _ := tree["namespace"].(string)
		if max(len(namespace), strings.LastIndexByte(name, '.')) > maxNamespaceBytes {
			return fmt.Errorf("a namespace passes the limit of %d bytes", maxNamespaceBytes)
		}
		children = slices.Collect(maps.Values(tree))
	case []any:
		children = tree
	}
	for _, child := range children {
		if err := prune(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func compilePlan(text []byte) (*plan, error) {
	parsed, err := parseSchema(text)
	if err != nil {
		return nil, err
	}
	c := compiler{named: map[string]*node{}}
	rows, isRecord := parsed.(*hamba.RecordSchema)
	if isRecord {
		_, c.ours = rows.Prop(nameProperty).(string)
	}
	p := &plan{root: c.compile(parsed)}
	if c.err != nil {
		return nil, c.err
	}
	if !isRecord {
		p.fields = []*node{p.root}
		p.schema.Fields = []record.Field{describe(record.Field{Name: "value"}, p.root, false)}
		return p, nil
	}
	p.fields, p.schema.Name = p.root.children, textProperty(rows, nameProperty, rows.Name())
	for i, f := range rows.Fields() {
		field := record.Field{Name: textProperty(f, nameProperty, f.Name()), SQLType: textProperty(f, typeProperty, "")}
		p.schema.Fields = append(p.schema.Fields, describe(field, p.fields[i], f.Prop(formProperty) == formAny))
	}
	return p, nil
}

type properties interface{ Prop(name string) any }

func textProperty(of properties, name, otherwise string) string {
	if text, ok := of.Prop(name).(string); ok {
		return text
	}
	return otherwise
}

// describe completes a field so that it suits every value of the node.
func describe(field record.Field, n *node, kindless bool) record.Field {
	branches := n.branches()
	isFlat := func(branch *node) bool { return branch.op != opNull && branch.op < opUnion }
	if field.SQLType == "" && slices.ContainsFunc(branches, (*node).nested) && !slices.ContainsFunc(branches, isFlat) {
		field.SQLType = rowfile.JSONType
	}
	var kinds []record.Kind
	add := func(kind record.Kind) {
		if kind != record.Null && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	for _, branch := range branches {
		first := !slices.Contains(kinds, branch.kind)
		switch {
		case branch.kind == record.Int && first && branch.max < 1<<32:
			field.Bits = 32
		case branch.kind == record.Decimal && first && branch.op != opBigDecimal:
			field.Precision, field.Scale = branch.precision, branch.scale
		case branch.kind == record.Int:
			field.Bits = 0
		case branch.kind == record.Decimal:
			field.Precision, field.Scale = 0, 0
		}
		add(branch.kind)
		if branch.orText {
			add(record.String)
		}
	}
	if len(kinds) > 0 && !kindless {
		field.Kind, kinds = kinds[0], kinds[1:]
	}
	if len(kinds) > 0 {
		field.Also = kinds
	}
	return field
}

var errTooDeep = fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)
