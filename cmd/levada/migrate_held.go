package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/text/spelling"
)

const (
	// A table shows its first samples, and beyond those the first of each other column.
	firstSamples, mostSamples = 3, 8
	// mostScanned keeps a summary quick, however many rows were set aside.
	mostScanned = 50_000
	// mostSampledTables bounds the text, and not the JSON.
	mostSampledTables = 20
)

// heldSample is a row that was set aside, or a larger part of a table that failed whole.
type heldSample struct {
	Table  string `json:"table"`
	Key    string `json:"key,omitempty"`
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	Queue  string `json:"queue"`
	ID     string `json:"id"`
	// row is its number in its chunk, and empty for a larger part.
	row string
}

func sampleOf(file control.FlowFile, queue string) heldSample {
	attributes := file.Attributes
	return heldSample{
		Table: attributes[migration.TableAttribute], Reason: file.Reason, Queue: queue, ID: file.ID,
		Key: attributes["putdatabaserecord.key"], Column: attributes["putdatabaserecord.column"], row: attributes["putdatabaserecord.row"],
	}
}

// labelsOf says whose the rows of a migration's flowfile are, since one queue has those of every table.
func labelsOf(file control.FlowFile) [][2]string {
	if h := sampleOf(file, ""); h.Table != "" {
		return [][2]string{{"table", h.Table}, {"key", h.Key}, {"column", h.Column}, {"reason", h.Reason}}
	}
	return nil
}

// setAsideQueue is where a migration holds its bad rows. It is empty for any other flow, and for several targets.
func setAsideQueue(status control.Status) string {
	writer := slices.IndexFunc(status.Processors, func(p control.ProcessorStatus) bool { return p.Type == "PutDatabaseRecord" || p.Type == "ExportChunk" })
	if writer < 0 || len(plannersOf(status)) != 1 {
		return ""
	}
	return status.Processors[writer].Name + ".failure"
}

// checkTable keeps a misspelt table from passing for one with no bad rows.
func checkTable(ctx context.Context, client *control.Client, name string) error {
	reports, err := readReports(ctx, client)
	if err != nil {
		return err
	}
	if len(reports) == 0 {
		return exitError{exitUsage, errors.New("--table is for a migration, and the repository has none")}
	}
	var names []string
	for _, report := range reports {
		for _, t := range report.Tables {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if !slices.Contains(names, name) {
		return exitError{exitUsage, fmt.Errorf("--table: the migration has no table %q; it has %s", name, listSome(names, mostNames))}
	}
	return nil
}

func (s *migrationSummary) sampleHeld(ctx context.Context, client *control.Client, queues []control.QueueStatus) error {
	columns := map[string][]string{}
	for _, queue := range queues {
		if !queue.Held || queue.Count == 0 {
			continue
		}
		scanned := 0
		for file, err := range client.FlowFiles(ctx, queue.Name) {
			if err != nil {
				return err
			}
			if scanned++; scanned > mostScanned {
				break
			}
			sample := sampleOf(file, queue.Name)
			seen := columns[sample.Table]
			// A step that failed is among the problems.
			_, step := file.Attributes["migration.error"]
			if !step && (len(seen) < firstSamples || len(seen) < mostSamples && !slices.Contains(seen, sample.Column)) {
				columns[sample.Table], s.HeldSamples = append(seen, sample.Column), append(s.HeldSamples, sample)
			}
		}
	}
	slices.SortStableFunc(s.HeldSamples, func(a, b heldSample) int { return cmp.Compare(a.Table, b.Table) })
	return nil
}

// String leaves out the chunk that a row came in.
func (h heldSample) String() string {
	if _, rest, found := strings.Cut(h.Reason, ": row "+h.row); found && h.row != "" {
		return h.Table + rest
	}
	return strings.TrimPrefix(h.Table+": "+strings.TrimPrefix(h.Reason, "load "+h.Table+": "), ": ")
}

func (s *migrationSummary) heldLines() (lines []string) {
	setAside := map[string]int64{}
	for _, t := range s.Tables {
		setAside[t.Name] = t.SetAside
	}
	tables := groupBy(s.HeldSamples, func(h heldSample) string { return h.Table })
	for i, samples := range tables {
		if i == mostSampledTables {
			lines = append(lines, fmt.Sprintf("and rows of %s more", plural(int64(len(tables)-i), "table")))
			break
		}
		for _, sample := range samples {
			lines = append(lines, fmt.Sprintf("%.600s", sample))
		}
		if s.Export != nil {
			lines = append(lines, fmt.Sprintf("%s: %s set aside, in whole chunks", samples[0].Table, plural(setAside[samples[0].Table], "row")))
		} else if more := setAside[samples[0].Table] - int64(len(samples)); more > 0 {
			lines = append(lines, fmt.Sprintf("%s: and %s more", samples[0].Table, count(more)))
		}
	}
	for _, samples := range groupBy(s.HeldSamples, func(h heldSample) string { return h.Queue }) {
		where := fmt.Sprintf(" %s --repo %s", spelling.ShellWord(samples[0].Queue), spelling.ShellWord(s.Repository))
		lines = append(lines, "To see every reason:", "  levada queue list"+where)
		if slices.ContainsFunc(samples, func(h heldSample) bool { return h.row != "" }) {
			lines = append(lines, "To get the rows, as JSON lines:", "  levada queue export"+where)
		}
		remedy := "a --rule or a mended target"
		if s.Export != nil {
			remedy = "a --rule"
		}
		lines = append(lines, "To try them again, run this and then migrate again, with "+remedy+":", "  levada queue retry"+where)
	}
	return lines
}
