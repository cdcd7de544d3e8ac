package assess

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/throttle"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func TestTraitsBeginJustPastTheirLimits(t *testing.T) {
	withColumns := func(name string, columns int) *plan.Table {
		table := madeTable(name, 1, 1)
		for i := range columns - 1 {
			withColumn(table, fmt.Sprint("c", i), schema.Text, schema.Type{Kind: record.String, Length: 255})
		}
		return table
	}
	doc := withColumn(madeTable("doc", 1, 16384), "body", schema.Text, schema.Type{SQL: "text"})
	withColumn(doc, "tags", schema.Array, schema.Type{SQL: "int[]"}).Pairs[2].From.Generated = true
	heap, part := madeTable("heap", 7, 1), madeTable("part", 1, 1)
	heap.Identity, heap.Source.Indexes = nil, nil
	part.Source.Partition, part.Source.Parents = true, []schema.TableName{heap.Source.Name}
	refer(part, doc)

	got := map[string][]Bearer{}
	for _, trait := range findTraits([]*plan.Table{
		doc, heap, part, withColumns("fifty", 50), withColumns("more", 51), madeTable("at", 100_000, 8192*100_000),
		madeTable("past", 100_001, 10_000_000_000), madeTable("vast", 10_000_000, 10_000_000_001),
	}) {
		got[trait.Name] = trait.Tables
	}
	want := map[string][]Bearer{
		"complex_types": {{"doc", "tags int[]"}}, "large_types": {{"doc", "body text"}}, "generated_columns": {{"doc", "tags int[]"}},
		"partitions": {{"part", "a partition of heap"}}, "no_key": {{"heap", "about 7 rows"}}, "foreign_keys": {{"part", "(id) to doc"}},
		"many_columns": {{"more", "51 columns"}}, "many_rows": {{"past", "about 100,001 rows"}, {"vast", "about 10,000,000 rows"}},
		"large_tables": {{"vast", "about 9.3 GiB"}}, "long_rows": {{"past", "98 KiB on average"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestScoreCountsWhatIsLost(t *testing.T) {
	tables := []*plan.Table{madeTable("a", 1, 1), madeTable("b", 1, 1)} // each is a table, a column and a key
	lostInA := schema.Note{Table: "a", Kind: schema.NotCarried}
	for want, notes := range map[int][]schema.Note{
		100: {{Table: "a", Kind: schema.Changed}, {Kind: schema.Caution}},
		91:  {{Table: "a", Kind: schema.AtRisk}},
		85:  {{Kind: schema.NotCarried}},
		83:  {lostInA},
		50:  {{Table: "b", Kind: Refused}},
		0:   append(slices.Repeat([]schema.Note{lostInA}, 9), schema.Note{Table: "b", Kind: Refused}),
	} {
		if got := score(tables, notes); got != want {
			t.Errorf("%v: the score is %d, want %d", notes, got, want)
		}
	}
}

func TestEstimatesFollowTheStatedMethod(t *testing.T) {
	const rows, bytes = 100 * rowsPerSecond, 100 * bytesPerSecond // 200 s of work
	for _, c := range []struct {
		name    string
		change  func(*estimator, *plan.Table)
		workers int
		seconds float64
	}{
		{"chunks", func(*estimator, *plan.Table) {}, 4, 50},
		{"few cores", func(e *estimator, _ *plan.Table) { e.cores = 2 }, 4, 100},
		{"one chunk", func(_ *estimator, t *plan.Table) { t.ChunkRows = 0 }, 1, 200},
		{"one query", func(_ *estimator, t *plan.Table) { t.Split = true }, 2, 100},
		{"a large index", func(_ *estimator, t *plan.Table) {
			t.Source.Indexes = append(t.Source.Indexes, schema.Index{Bytes: 800 * indexBytesPerSecond})
		}, 1, 1000},
		{"a rate of rows", func(e *estimator, _ *plan.Table) { e.rate = throttle.Rate{PerSecond: rows / 500} }, 4, 500},
		{"a rate of bytes", func(e *estimator, _ *plan.Table) { e.rate = throttle.Rate{PerSecond: bytes / 400, Bytes: true} }, 4, 400},
	} {
		table := madeTable("t", rows, bytes)
		table.ChunkRows = 10_000
		e := madePlan(table)
		c.change(&e, table)
		if got := e.estimate(table); got.Workers != c.workers || math.Round(got.Seconds) != c.seconds {
			t.Errorf("%s: %+v, want %d workers and %g s", c.name, got, c.workers, c.seconds)
		}
	}
}

func TestAParentsRowsCountOnlyInItsPartitions(t *testing.T) {
	parent, part := madeTable("parent", 10, 1000), madeTable("part", 10, 1000)
	parent.Hollow, parent.Source.Form, part.Split, part.Source.Indexes[0].Bytes = true, schema.Parent, true, 50
	report := describe(madePlan(parent, part), nil, 0)
	if want := (Size{Tables: 2, Rows: 10, Bytes: 1000, IndexBytes: 50}); report.Selected != want || report.Source.Size != want {
		t.Errorf("selected %+v of %+v, want %+v", report.Selected, report.Source.Size, want)
	}
	if e := report.Estimate; e.DiskBytes != 1000 || e.TargetBytes != 1290 {
		t.Errorf("the estimate is %+v", e)
	}
	if first, second := report.Tables[0], report.Tables[1]; first.Strategy != "split" || second.Strategy != "parts" {
		t.Errorf("the tables are %+v", report.Tables)
	}
}

func TestBucketsOfManyTablesAreBalancedAndKeepFamilies(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 7))
	tables := make([]*plan.Table, 20_000)
	var ties [][2]string
	for i := range tables {
		tables[i] = madeTable(fmt.Sprintf("a_table_with_a_long_name_%d", i), random.Int64N(1e6), random.Int64N(1e8))
		if i == 0 || random.IntN(3) > 0 {
			continue
		}
		other := tables[random.IntN(i)]
		if ties = append(ties, [2]string{tables[i].Name, other.Name}); random.IntN(2) == 0 {
			refer(other, tables[i])
		} else {
			tables[i].Source.Parents = []schema.TableName{other.Source.Name}
		}
	}
	buckets := describe(madePlan(tables...), nil, 3).Buckets
	places := map[string]int{}
	for _, bucket := range buckets {
		if ratio := bucket.Estimate.Seconds / buckets[0].Estimate.Seconds; math.Abs(ratio-1) > 0.01 {
			t.Errorf("bucket %d has %.2f times the work of the first", bucket.Number, ratio)
		}
		for words := shellWords(t, bucket.Flags); words[0] == "--tables"; words = words[2:] {
			if len(words[1]) >= 128<<10 {
				t.Errorf("a list of %d bytes cannot be an argument", len(words[1]))
			}
			for name := range strings.SplitSeq(words[1], ",") {
				if places[name] != 0 {
					t.Fatalf("%s is listed twice", name)
				}
				places[name] = bucket.Number
			}
		}
	}
	if len(buckets) != 3 || len(places) != len(tables) {
		t.Fatalf("%d buckets list %d tables", len(buckets), len(places))
	}
	for _, tie := range ties {
		if places[tie[0]] != places[tie[1]] {
			t.Fatalf("%s and %s are apart", tie[0], tie[1])
		}
	}
}

func TestTablesThatWantOneNameShareABucket(t *testing.T) {
	a, b := madeTable("orders", 1, 1), madeTable("sales.orders", 1, 1)
	b.Source.Name = schema.TableName{Schema: "sales", Name: "Orders"}
	if buckets := madePlan(a, b).buckets(2); len(buckets) != 2 {
		t.Errorf("in two schemas of the target: %+v", buckets)
	}
	b.Wanted = &schema.Definition{Name: schema.TableName{Schema: a.Wanted.Name.Schema, Name: "sales_Orders"}}
	if buckets := madePlan(a, b).buckets(2); len(buckets) != 1 {
		t.Errorf("in one: %+v", buckets)
	}
}

func TestNoBucketIsEmpty(t *testing.T) {
	a, b := madeTable("a", 0, 0), madeTable("b", 0, 0)
	refer(a, b)
	refer(b, madeTable("not selected", 0, 0))
	if buckets := madePlan(a, b, madeTable("c", 0, 0)).buckets(math.MaxInt); len(buckets) != 2 || len(buckets[1].Tables) != 1 {
		t.Errorf("the buckets are %+v", buckets)
	}
}

func TestTextIsCutAndThePageIsWhole(t *testing.T) {
	const hostile = "<script>alert(1)</script>\x1b[2J"
	var tables []*plan.Table
	for i := range rowsShown + 5 {
		tables = append(tables, madeTable(fmt.Sprint("table_", i), 1, 1))
		tables[i].Notes = []schema.Note{{Table: tables[i].Name, Kind: schema.AtRisk, Subject: hostile, Text: "is at risk", Fix: spelling.Flag("type", hostile)}}
	}
	e := madePlan(tables...)
	e.plan.Source.Server.Database = hostile
	report := describe(e, nil, 0)
	var text, page strings.Builder
	if report.WriteText(&text) != nil || report.WriteHTML(&page) != nil {
		t.Fatal("a report was not written")
	}
	if got := text.String(); strings.Contains(got, "table_54") || strings.Count(got, "and 5 more") != 2 || strings.Contains(got, "\x1b") {
		t.Errorf("the text is:\n%s", got)
	}
	if got := page.String(); strings.Count(got, "table_54") != 2 || strings.Contains(got, "<script") || strings.Contains(got, "//") {
		t.Errorf("the page is:\n%s", got)
	}
}
