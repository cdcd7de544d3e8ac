package migration

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The manifest is a published format. Its version rises only with a change that would mislead a reader of this one.
const (
	manifestKind    = "levada-export"
	manifestVersion = 1
)

// manifest is followed by "tables". The id comes early, since a start reads no further.
type manifest struct {
	Kind     string           `json:"kind"`
	Version  int              `json:"version"`
	ID       string           `json:"id"`
	Format   string           `json:"format"`
	Source   manifestSource   `json:"source"`
	Started  time.Time        `json:"started"`
	Finished time.Time        `json:"finished"`
	Snapshot manifestSnapshot `json:"snapshot"`
	Totals   manifestTotals   `json:"totals"`
	// History is the key of the marker, if the export is the snapshot of a history.
	History string `json:"history,omitempty"`
}

type manifestSource struct {
	Product  string `json:"product"`
	Version  string `json:"version"`
	Database string `json:"database"`
}

type manifestSnapshot struct {
	Spanned  bool     `json:"spanned"`
	Cautions []string `json:"cautions"`
}

type manifestTotals struct {
	Tables  int   `json:"tables"`
	Objects int64 `json:"objects"`
	Rows    int64 `json:"rows"`
	Bytes   int64 `json:"bytes"`
}

// manifestTable is followed by "objects".
type manifestTable struct {
	Name        string           `json:"name"`
	Directory   string           `json:"directory"`
	Where       string           `json:"where,omitempty"`
	Query       string           `json:"query,omitempty"`
	Columns     []manifestColumn `json:"columns"`
	PrimaryKey  []string         `json:"primary_key"`
	UniqueKeys  [][]string       `json:"unique_keys"`
	ForeignKeys []manifestLink   `json:"foreign_keys"`
	Rules       map[string]int64 `json:"rules,omitempty"`
	Spanned     bool             `json:"spanned"`
	Checked     string           `json:"checked"`
	Rows        int64            `json:"rows"`
	Bytes       int64            `json:"bytes"`
}

type manifestColumn struct {
	Name       string `json:"name"`
	SourceName string `json:"source_name,omitempty"`
	SQLType    string `json:"sql_type"`
	Nullable   bool   `json:"nullable"`
	AsText     bool   `json:"as_text,omitempty"`
}

type manifestLink struct {
	Columns       []string `json:"columns"`
	Table         string   `json:"table"`
	ParentColumns []string `json:"table_columns"`
}

// AsksForManifest tells that flowfile from those of chunks and loads.
func AsksForManifest(file Attributed) bool {
	step, _ := file.Attribute(StepAttribute)
	return step == string(Index)
}

// Publish writes the manifest, unless it finds problems in the bucket. Spool keeps on disk what it is given to write.
func (m *Migration) Publish(ctx context.Context, store Store, spool func(write func(io.Writer) error) (io.ReadSeeker, error)) (problems []string, err error) {
	s := m.state.Load()
	run := s.currentRun()
	if run.Problems, err = m.audit(ctx); err != nil {
		return nil, err
	}
	if len(run.Problems) == 0 && !run.Export.Published {
		run.Finished, run.Export.Published = time.Now(), true
		content, err := spool(func(w io.Writer) error { return m.writeManifest(w, run) })
		if err != nil {
			return nil, err
		}
		if err := m.Bucket.Put(ctx, manifestKey, content, bucket.Upload{ContentType: "application/json"}); err != nil {
			return nil, err
		}
		if err := m.Bucket.Remove(ctx, markerKey); err != nil {
			return nil, err
		}
	}
	if m.Settings.History { // which goes on
		run.Finished = time.Time{}
	}
	s.saveRun(store, run)
	store.OnCommit(func() { m.audited.Store(true) })
	return run.Problems, nil
}

// writeManifest streams the objects, a line for each.
func (m *Migration) writeManifest(w io.Writer, run runRecord) error {
	report, out, source := m.Report(), bufio.NewWriter(w), m.plan.Source.Server
	report.Tables = slices.DeleteFunc(report.Tables, func(t TableReport) bool { return m.tables[t.Name] == nil })
	head := manifest{
		Kind: manifestKind, Version: manifestVersion, ID: run.Export.ID, Format: run.Export.Format,
		Source: manifestSource{source.Product, source.Version, source.Database}, Started: run.Started.UTC(), Finished: run.Finished.UTC(),
		Snapshot: manifestSnapshot{run.Spanned, snapshotCautions(report)}, Totals: manifestTotals{Tables: len(report.Tables)},
	}
	if m.Settings.History {
		head.History = history.MarkerKey
		head.Snapshot.Spanned = slices.ContainsFunc(m.plan.Tables, func(t *plan.Table) bool { return m.state.Load().table(t.Name).Followed.Until != "" })
	}
	names := map[schema.TableName]string{}
	for _, t := range report.Tables {
		head.Totals.Objects, head.Totals.Rows, head.Totals.Bytes = head.Totals.Objects+t.Objects, head.Totals.Rows+t.Written, head.Totals.Bytes+t.Bytes
		names[m.tables[t.Name].Wanted.Name] = t.Name
	}
	openList(out, head, "", "tables")
	comma := func(needed bool) string { return map[bool]string{true: ","}[needed] }
	for i, t := range report.Tables {
		_, _ = out.WriteString(comma(i > 0) + "\n    ") // Flush reports a fault
		openList(out, describeExported(m.tables[t.Name].Table, t, names), "    ", "objects")
		begun := false
		if err := m.eachReceipt(t.Name, func(r receipt) error {
			_, err := out.WriteString(comma(begun) + "\n        " + encode(r.Part))
			begun = true
			return err
		}); err != nil {
			return err
		}
		_, _ = out.WriteString("\n      ]\n    }")
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

// openList writes an object as far as the bracket of a list that is its last member.
func openList(out *bufio.Writer, object any, indent, name string) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "  ")
	_ = encoder.Encode(object) // it is plain data
	_, _ = out.WriteString(strings.TrimSuffix(text.String(), "\n"+indent+"}\n") + ",\n" + indent + `  "` + name + `": [`)
}

func snapshotCautions(report *Report) []string {
	cautions := []string{}
	switch {
	case slices.ContainsFunc(report.Tables, func(t TableReport) bool { return t.Spanned && t.Compared == nil }):
		cautions = append(cautions, "The export was resumed in a later snapshot, and the tables marked spanned were not all compared with it. "+
			"Their rows may be from different moments, and a row whose key changed meanwhile may be missing or repeated.")
	case report.Spanned:
		cautions = append(cautions, "The export was resumed in a later snapshot. The tables marked spanned have rows from an earlier one, "+
			"and were compared with the source and found equal.")
	}
	for _, note := range report.Notes {
		if note.Kind == schema.Caution && strings.Contains(note.Subject+note.Text, "snapshot") {
			cautions = append(cautions, strings.TrimPrefix(note.Table+": "+note.Text, ": "))
		}
	}
	return cautions
}

func describeExported(t *plan.Table, report TableReport, names map[schema.TableName]string) manifestTable {
	d := manifestTable{
		Name: t.Name, Directory: t.Directory(), Where: t.Filter, Query: t.Query, PrimaryKey: []string{}, UniqueKeys: [][]string{},
		ForeignKeys: []manifestLink{}, Rules: report.Rules, Spanned: report.Spanned, Checked: "none", Rows: report.Written, Bytes: report.Bytes,
	}
	if report.Compared != nil {
		d.Checked = "checksum"
	} else if report.SourceRows != nil {
		d.Checked = "count"
	}
	for _, column := range t.Wanted.Columns {
		c := manifestColumn{Name: column.Name, SQLType: t.Source.Column(column.Was).Type.SQL, Nullable: !column.NotNull, AsText: column.Override != ""}
		if column.Was != column.Name {
			c.SourceName = column.Was
		}
		d.Columns = append(d.Columns, c)
	}
	for _, index := range t.Wanted.Indexes {
		var key []string
		for _, part := range index.Parts {
			key = append(key, part.Column)
		}
		switch {
		case index.Where != nil || slices.Contains(key, ""):
		case index.Primary:
			d.PrimaryKey = key
		case index.Unique:
			d.UniqueKeys = append(d.UniqueKeys, key)
		}
	}
	for _, key := range t.Wanted.ForeignKeys {
		d.ForeignKeys = append(d.ForeignKeys, manifestLink{key.Columns, names[key.Parent], key.ParentColumns})
	}
	return d
}
