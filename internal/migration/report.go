package migration

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Report is a migration at one moment. Its JSON is what commands print.
type Report struct {
	Source  Place     `json:"source"`
	Target  Place     `json:"target"`
	Started time.Time `json:"started"`
	// Finished is zero until the run has ended. A start that copies nothing leaves it as it was.
	Finished time.Time `json:"finished,omitzero"`
	// Spanned says that the run read from more than one snapshot of a source that may have changed.
	Spanned bool `json:"spanned"`
	// Tables are sorted by name.
	Tables []TableReport `json:"tables"`
	// Problems and rows that were set aside make the exit status 3. Notes do not.
	Problems []Problem     `json:"problems"`
	Notes    []schema.Note `json:"notes"`
	// Export is nil unless the target is a bucket.
	Export *ExportReport `json:"export,omitempty"`
	// History says that the target keeps every change as a row.
	History bool `json:"history,omitempty"`
	// Number tells the targets of one source apart. It is 0 for a migration that has only ever had one, and does not follow.
	Number int `json:"number,omitempty"`
	// Follow is nil unless the target follows the source's log, or has.
	Follow *FollowReport `json:"follow,omitempty"`
}

// ExportReport is what only an export has.
type ExportReport struct {
	Format string `json:"format"`
	// Manifest is its URL, or empty while there is none.
	Manifest string `json:"manifest"`
}

// TableReport is one table of a Report. Its counts are those of its latest load.
type TableReport struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	Status Status `json:"status"`
	// Earlier says that an earlier run copied it, and Left that the latest command did not select it.
	Earlier bool `json:"earlier,omitempty"`
	Left    bool `json:"left,omitempty"`
	// Strategy is "chunk", "split", "upsert", "partitions" (which are tables of their own) or "schema only".
	Strategy       string `json:"strategy"`
	EstimatedRows  int64  `json:"estimated_rows"`
	EstimatedBytes int64  `json:"estimated_bytes"`
	// Read is the sum of Written and SetAside.
	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	SetAside int64 `json:"set_aside"`
	Bytes    int64 `json:"bytes"`
	// Seconds is the time from its first read to its last index, without the time between starts.
	Seconds float64 `json:"seconds"`
	// SourceRows and TargetRows are nil until the servers have counted them.
	SourceRows *int64 `json:"source_rows"`
	TargetRows *int64 `json:"target_rows"`
	// Compared is nil unless every value was or, in an export, a checksum of them.
	Compared *verify.Result `json:"compared,omitempty"`
	// Differs says that its check found more than the rows that were set aside.
	Differs bool `json:"differs,omitempty"`
	// Spanned says that it has rows from before the run's last snapshot.
	Spanned bool `json:"spanned,omitempty"`
	// Apart says that workers have read rows of it outside the snapshot.
	Apart bool `json:"apart,omitempty"`
	// Objects counts its files in an export, and ReadBack says that they were held to their checksums.
	Objects  int64 `json:"objects,omitempty"`
	ReadBack bool  `json:"read_back,omitempty"`
	// Rules counts the values that each rule changed.
	Rules map[string]int64 `json:"rules,omitempty"`
}

// Problem is a constraint that does not hold, or a difference.
type Problem struct {
	Table string `json:"table,omitempty"`
	Text  string `json:"text"`
}

// ReportOf reads a flow's shared values and counters. It gives nil if they hold no migration.
func ReportOf(values map[string]string, counters map[string]int64) (*Report, error) {
	reports, err := ReportsOf(values, counters)
	if len(reports) == 0 {
		return nil, err
	}
	return reports[0], nil
}

// ReportsOf is ReportOf for every target, in the order of their numbers.
func ReportsOf(values map[string]string, counters map[string]int64) (reports []*Report, err error) {
	for _, number := range numbersIn(values) {
		s, err := readState(number, values, counters)
		if err != nil {
			return nil, err
		}
		if report := s.report(); report != nil {
			reports = append(reports, report)
		}
	}
	return reports, nil
}

// Report may be called at any time. It gives nil until there is a plan.
func (m *Migration) Report() *Report {
	if s := m.state.Load(); s != nil {
		return s.report()
	}
	return nil
}

func (s *state) report() *Report {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.run.Number == 0 {
		return nil
	}
	r := &Report{
		Source: s.run.Source, Target: s.run.Target, Started: s.run.Started, Finished: s.run.Finished, Spanned: s.run.Spanned,
		Tables: []TableReport{}, Problems: []Problem{}, Notes: s.notes(), Number: s.member.Number, History: s.run.History,
	}
	if s.standing.Stage != "" {
		r.Follow = new(s.standing)
	}
	if export := s.run.Export; export.ID != "" {
		if r.Export = (&ExportReport{Format: export.Format}); export.Published {
			r.Export.Manifest = r.Target.Database + "/" + manifestKey
		}
	}
	uses, names := s.ruleUses(), map[schema.TableName]string{}
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		t := s.tables[name]
		names[t.Target] = name
		written, setAside := s.counters[writtenKey+name], s.counters[setAsideKey+name]
		r.Tables = append(r.Tables, TableReport{
			Name: name, Target: t.Target.String(), Status: t.Status, Earlier: t.Run != s.run.Number, Left: t.Left,
			Strategy: t.strategy(), EstimatedRows: t.Rows, EstimatedBytes: t.Bytes,
			Read: written + setAside, Written: written, SetAside: setAside,
			Bytes: s.counters[bytesKey+name], Seconds: float64(s.counters[millisKey+name]) / 1000,
			SourceRows: t.SourceRows, TargetRows: t.TargetRows, Compared: t.Compared, Differs: t.Difference != "",
			Spanned: t.Recheck, Apart: t.Apart, Rules: uses[name], Objects: s.counters[objectsKey+name], ReadBack: t.ReadBack,
		})
		if !t.Left {
			r.note(name, t.Unbuilt...)
			r.note(name, t.Difference)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.links)) {
		link := s.links[id]
		r.note(cmp.Or(names[link.Table], link.Table.String()), link.Problem)
	}
	r.note("", s.run.Problems...)
	return r
}

func (r *Report) note(table string, problems ...string) {
	for _, text := range problems {
		if text != "" {
			r.Problems = append(r.Problems, Problem{table, text})
		}
	}
}

func (t tableRecord) strategy() string {
	switch {
	case t.Bare:
		return "schema only"
	case t.Hollow:
		return "partitions"
	case t.Upsert:
		return "upsert"
	case t.Split:
		return "split"
	}
	return "chunk"
}
