package apply

import (
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// links are a table's foreign keys: the source's, whose actions may be missing from
// its log, and those that the target enforces, whose actions fire as we write.
type links struct {
	// rank is lower than that of its children, except in a cycle.
	rank int

	// cascades are the source's keys with an action that refer to it, and cascaded those that it has.
	cascades, cascaded []*reference
	// below are the tables that the cascades can reach.
	below []*table

	// children and parents are its neighbours by the target's keys.
	children, parents []*table
	// removes are the children that a delete on the target changes, and endangered all that this can reach.
	removes, endangered []*table
	// removed says that the target's actions delete its rows, changed that they update them, and drifts that this reaches its key.
	removed, changed, drifts bool
	// bound says that the target's actions follow columns other than its key, so that a row must not take
	// another's place by an upsert. With volatile, no order within a net allows for those actions.
	bound, volatile bool
	// loops has the nullable columns by which it refers to each parent.
	loops map[*table][]string
}

type action uint8

const (
	noAction action = iota
	cascade
	setNull
)

func actionOf(sql string) action {
	switch sql {
	case "CASCADE":
		return cascade
	case "SET NULL", "SET DEFAULT": // InnoDB has no SET DEFAULT
		return setNull
	}
	return noAction
}

// reference is a foreign key of the source, with the indexes of its columns in the child and in the parent.
type reference struct {
	child, parent      *table
	from, to           []int
	onDelete, onUpdate action
}

// mayMiss reports that the target may have children which only the source's collation matches with
// their parent, as 'GO' or 'go ' with 'go'. A key that the target enforces rules them out.
func (r *reference) mayMiss(target dialect.Syntax) bool {
	var names []string
	differs := false
	for _, at := range r.from {
		c := r.child.columns[at]
		stored := r.child.Target.Column(c.to.Name)
		alike := target.Engine() == "mysql" && stored != nil && (stored.Folds || !c.from.Folds)
		names, differs = append(names, c.to.Name), differs || c.from.Family == schema.Text && !alike
	}
	enforced := enforces(target) && slices.ContainsFunc(r.child.Target.ForeignKeys, func(key schema.ForeignKey) bool {
		return key.Parent == r.parent.Target.Name && slices.Equal(key.Columns, names)
	})
	return differs && !enforced
}

func (t *table) referred() bool { return len(t.children) > 0 }

// Cascaded reports that the source's foreign keys can change the table's rows without a word in its log.
func (a *Applier) Cascaded(name string) bool {
	return slices.ContainsFunc(a.tables, func(t *table) bool { return t.Name == name && len(t.cascaded) > 0 })
}

func (a *Applier) linkSource() {
	if !a.setup.Source.Traits().LogLacksCascades {
		return
	}
	for _, child := range a.tables {
		for _, key := range child.Source.ForeignKeys {
			for _, parent := range a.fed[key.Parent] {
				r := &reference{child: child, parent: parent, onDelete: actionOf(key.OnDelete), onUpdate: actionOf(key.OnUpdate)}
				if r.onDelete == noAction && r.onUpdate == noAction {
					continue
				}
				for i, name := range key.Columns {
					r.from, r.to = append(r.from, child.carry(name)), append(r.to, parent.carry(key.ParentColumns[i]))
				}
				parent.cascades, child.cascaded = append(parent.cascades, r), append(child.cascaded, r)
			}
		}
	}
	for _, t := range a.tables {
		t.below = reach(t, func(parent *table) (children []*table) {
			for _, r := range parent.cascades {
				children = append(children, r.child)
			}
			return children
		})
	}
}

// reach lists all that next leads to, with the start only if there is a way back to it.
func reach(start *table, next func(*table) []*table) (reached []*table) {
	for queue := slices.Clone(next(start)); len(queue) > 0; queue = queue[1:] {
		if t := queue[0]; !slices.Contains(reached, t) {
			reached, queue = append(reached, t), append(queue, next(t)...)
		}
	}
	return reached
}

func (a *Applier) linkTarget() {
	definitions := map[schema.TableName]*schema.Definition{}
	for _, t := range a.setup.Tables {
		if t.Target != nil {
			definitions[t.Target.Name] = t.Target
		}
	}
	// A key of a partitioned table, or to one, is that of each partition.
	holders := map[schema.TableName][]*table{}
	keys := map[*table][]schema.ForeignKey{}
	for _, t := range a.tables {
		holders[t.Target.Name] = append(holders[t.Target.Name], t)
		for d := t.Target; d != nil; d = definitions[d.Parents[0]] {
			if keys[t] = append(keys[t], d.ForeignKeys...); !d.Partition {
				break
			}
			holders[d.Parents[0]] = append(holders[d.Parents[0]], t)
		}
		a.defers = a.defers || slices.ContainsFunc(t.Target.Indexes, func(index schema.Index) bool { return index.Deferrable })
	}
	each := func(visit func(child, parent *table, key schema.ForeignKey)) {
		for _, child := range a.tables {
			for _, key := range keys[child] {
				a.defers = a.defers || key.Deferrable
				for _, parent := range holders[key.Parent] {
					visit(child, parent, key)
				}
			}
		}
	}
	each(link)
	for _, t := range a.tables {
		t.endangered = reach(t, func(parent *table) []*table { return parent.removes })
	}
	each(func(child, parent *table, key schema.ForeignKey) {
		if actionOf(key.OnUpdate) != noAction && !parent.isKey(key.ParentColumns) {
			inCycle := slices.Contains(reach(child, func(t *table) []*table { return t.children }), parent)
			parent.bound = true
			parent.volatile = parent.volatile || inCycle || child.drifts && child.referred()
		}
	})
}

func link(child, parent *table, key schema.ForeignKey) {
	child.parents, parent.children = append(child.parents, parent), append(parent.children, child)
	onDelete, onUpdate := actionOf(key.OnDelete), actionOf(key.OnUpdate)
	if onDelete != noAction {
		parent.removes = append(parent.removes, child)
	}
	child.removed = child.removed || onDelete == cascade
	child.changed = child.changed || onDelete == setNull || onUpdate != noAction
	child.drifts = child.drifts || !child.keyless && onUpdate != noAction && slices.ContainsFunc(key.Columns, child.inKey)
	for _, name := range key.Columns {
		if c := child.Target.Column(name); c != nil && !c.NotNull && !c.Generated {
			if child.loops == nil {
				child.loops = map[*table][]string{}
			}
			child.loops[parent] = append(child.loops[parent], name)
		}
	}
}

// rankTables puts parents first. In a cycle, a key that can be NULL gives way.
func (a *Applier) rankTables() {
	var ranked []*table
	seen := map[*table]bool{}
	var visit func(t *table)
	visit = func(t *table) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, parent := range t.parents {
			if len(t.loops[parent]) == 0 || !slices.Contains(reach(parent, func(t *table) []*table { return t.parents }), t) {
				visit(parent)
			}
		}
		t.rank, ranked = len(ranked), append(ranked, t)
	}
	for _, t := range a.tables {
		visit(t)
	}
	a.tables = ranked
}

func byRank(a, b *table) int { return a.rank - b.rank }
