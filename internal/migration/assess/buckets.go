package assess

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/btree"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Bucket is a group of tables that can be migrated without the others.
type Bucket struct {
	Number   int      `json:"number"`
	Tables   []string `json:"tables"`
	Rows     int64    `json:"rows"`
	Bytes    int64    `json:"bytes"`
	Estimate Estimate `json:"estimate"`
	// Flags make migrate copy this bucket. They are quoted for a shell.
	Flags string `json:"flags"`
}

// group is some tables and their work.
type group struct {
	tables  []*plan.Table
	seconds float64
	place   int
}

func (g *group) take(tables ...*plan.Table) {
	g.tables = append(g.tables, tables...)
	g.seconds += totalEffort(tables).seconds
}

// buckets gives each family of tables, largest first, to the bucket with the
// least work so far. With fewer families than n there are fewer buckets.
func (e estimator) buckets(n int) []Bucket {
	families := familiesOf(e.plan.Tables)
	slices.SortStableFunc(families, func(a, b *group) int { return cmp.Compare(b.seconds, a.seconds) })
	groups := make([]*group, min(n, len(families)))
	lightest := btree.NewG(8, func(a, b *group) bool {
		return cmp.Or(cmp.Compare(a.seconds, b.seconds), cmp.Compare(a.place, b.place)) < 0
	})
	for i := range groups {
		groups[i] = &group{place: i}
		lightest.ReplaceOrInsert(groups[i])
	}
	for _, family := range families {
		g, _ := lightest.DeleteMin()
		g.take(family.tables...)
		lightest.ReplaceOrInsert(g)
	}
	var queries []string
	for _, table := range e.plan.Tables {
		if table.Query != "" {
			queries = append(queries, table.Name)
		}
	}
	buckets := make([]Bucket, len(groups))
	for i, g := range groups {
		buckets[i] = e.bucket(i+1, g.tables, queries)
	}
	return buckets
}

func (e estimator) bucket(number int, tables []*plan.Table, queries []string) Bucket {
	slices.SortFunc(tables, func(a, b *plan.Table) int { return strings.Compare(a.Name, b.Name) })
	total := totalEffort(tables)
	bucket := Bucket{Number: number, Rows: total.rows, Bytes: total.bytes, Estimate: e.estimate(tables...)}
	var renames []string
	for _, table := range tables {
		bucket.Tables = append(bucket.Tables, table.Name)
		// Its rival for the name may be in a schema of which this bucket has nothing.
		if name := table.Wanted.Name.Name; table.Prefixed {
			renames = append(renames, table.Name+"="+spelling.Name(name))
		}
	}
	// A query is copied whatever --tables says.
	elsewhere := slices.DeleteFunc(slices.Clone(queries), func(name string) bool {
		_, here := slices.BinarySearch(bucket.Tables, name)
		return here
	})
	// A name gives each bucket a repository, so that they can run at once.
	bucket.Flags = joined(" ", listFlags("tables", bucket.Tables), listFlags("exclude", elsewhere), listFlags("rename-table", renames),
		spelling.Flag("workers", strconv.Itoa(bucket.Estimate.Workers)), spelling.Flag("name", "bucket-"+strconv.Itoa(number)))
	return bucket
}

// familiesOf joins the tables that foreign keys or inheritance connect, however indirectly.
// So it does those of several schemas that want one name, which each would get in a run of its own.
func familiesOf(tables []*plan.Table) []*group {
	places := make(map[schema.TableName]int, len(tables))
	leaders := make([]int, len(tables))
	for i, table := range tables {
		leaders[i] = i
		places[table.Source.Name] = i
	}
	leaderOf := func(i int) int {
		for leaders[i] != i {
			leaders[i] = leaders[leaders[i]]
			i = leaders[i]
		}
		return i
	}
	namesakes := map[schema.TableName]int{}
	for i, table := range tables {
		wish := schema.TableName{Schema: table.Wanted.Name.Schema, Name: spelling.Fold(table.Source.Name.Name)}
		if j, seen := namesakes[wish]; seen {
			leaders[leaderOf(i)] = leaderOf(j)
		}
		namesakes[wish] = i
		related := slices.Clone(table.Source.Parents)
		for _, key := range table.Source.ForeignKeys {
			related = append(related, key.Parent)
		}
		for _, name := range related {
			if j, selected := places[name]; selected {
				leaders[leaderOf(i)] = leaderOf(j)
			}
		}
	}
	var families []*group
	byLeader := make([]*group, len(tables))
	for i, table := range tables {
		leader := leaderOf(i)
		if byLeader[leader] == nil {
			byLeader[leader] = &group{}
			families = append(families, byLeader[leader])
		}
		byLeader[leader].take(table)
	}
	return families
}
