package migration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

// stored is a repository's records in format 1. Every later release must read them.
var stored = map[string]string{
	"migration/run": `{"format":1,"number":2,"source":{"engine":"mysql","server":"a1","database":"shop"},` +
		`"target":{"engine":"postgres","server":"77","database":"new"},"started":"2026-01-02T03:04:05Z","mark":"m","spanned":true}`,
	"migration/table/item": `{"target":{"schema":"public","name":"item"},"status":"verified","generation":1,"run":1,"owned":true,` +
		`"build":"00ff","rows":5,"bytes":80,"split":true,"source_rows":5,"target_rows":3,"difference":"one is missing"}`,
	"migration/table/sale": `{"target":{"schema":"public","name":"sale"},"status":"loading","generation":3,"run":2,"upsert":true,` +
		`"watermark":"at","recheck":true,"rows":9,"bytes":90}`,
	`migration/link/["public","sale","fk"]`: `{"table":{"schema":"public","name":"sale"},"problem":"fk does not hold"}`,
}

func TestStoredRecordsAreRead(t *testing.T) {
	report, err := ReportOf(stored, map[string]int64{
		"migration/written/item": 4, "migration/set-aside/item": 1, "migration/rule/nul=strip/item": 2, "migration/millis/sale": 1500,
	})
	if err != nil {
		t.Fatal(err)
	}
	five, three := int64(5), int64(3)
	want := []TableReport{
		{
			Name: "item", Target: "public.item", Status: Verified, Earlier: true, Strategy: "split", EstimatedRows: 5, EstimatedBytes: 80,
			Read: 5, Written: 4, SetAside: 1, SourceRows: &five, TargetRows: &three, Differs: true, Rules: map[string]int64{"nul=strip": 2},
		},
		{Name: "sale", Target: "public.sale", Status: Loading, Strategy: "upsert", EstimatedRows: 9, EstimatedBytes: 90, Seconds: 1.5, Spanned: true},
	}
	if diff := cmp.Diff(want, report.Tables); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Problem{{"item", "one is missing"}, {"sale", "fk does not hold"}}, report.Problems); diff != "" {
		t.Error(diff)
	}
	if report.Source != (Place{"mysql", "a1", "shop"}) || !report.Spanned || !report.Finished.IsZero() {
		t.Errorf("the run is %+v", report)
	}
}

func TestRecordsThatCannotBeReadWholeAreRefused(t *testing.T) {
	for want, values := range map[string]map[string]string{
		"is in format 2":                  {runKey: `{"format":2}`},
		"migration/table/item is damaged": {runKey: stored[runKey], tableKey + "item": `{"status":"melted"}`},
	} {
		if _, err := ReportOf(values, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q in it", err, want)
		}
	}
}

func TestNotesComeBackFromTheirPages(t *testing.T) {
	var notes []schema.Note
	for i := range 3000 {
		notes = append(notes, schema.Note{Table: fmt.Sprint("t", i), Text: strings.Repeat("x", 100)})
	}
	s := &state{notePages: pagesOf(notes)}
	if diff := cmp.Diff(notes, s.notes()); diff != "" || len(s.notePages) < 10 {
		t.Errorf("%d pages: %s", len(s.notePages), diff)
	}
}

func TestTheRefusalOfManyTablesIsShort(t *testing.T) {
	d := &decision{alike: map[string]int{}}
	for i := range 1000 {
		d.refuse(&table{Table: &plan.Table{Name: fmt.Sprint("t", i)}}, "it is gone; use --reload t%d", i)
	}
	d.refuse(&table{Table: &plan.Table{Name: "odd"}}, "it has rows")
	lines := strings.Split(d.refusal().Error(), "\n")
	want := []string{"table t4: it is gone; use --reload t4", "table odd: it has rows", "and 995 more like these; --reload '*' loads every table again"}
	if diff := cmp.Diff(want, lines[4:]); diff != "" {
		t.Error(diff)
	}
}
