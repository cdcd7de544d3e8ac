package migration

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// checkExport is Check for a table of an export.
func (m *Migration) checkExport(ctx context.Context, store Store, file Attributed) (problems []string, err error) {
	t, record := m.tableOf(file)
	if t == nil || record.Status == Verified {
		return nil, nil
	}
	var damage string
	if m.Settings.Verify || record.Damaged {
		damage, err = m.readBack(ctx, t)
		record.Damaged, record.ReadBack = damage != "", true
	}
	if record.Difference = damage; err == nil && damage == "" {
		record.Difference, err = m.compareExport(ctx, t, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	record.Status = Verified
	m.state.Load().saveTable(store, t.Name, record)
	return appendProblems(nil, record.Difference), nil
}

// readBack holds each object of a table to its checksum.
func (m *Migration) readBack(ctx context.Context, t *table) (damage string, err error) {
	var others int
	err = m.eachReceipt(t.Name, func(r receipt) error {
		fault, digest := "is missing", sha256.New()
		content, _, err := m.Bucket.Get(ctx, r.Key, bucket.Download{})
		if err == nil {
			defer content.Close()
			_, err = io.Copy(digest, content)
			fault = "does not match its checksum"
		}
		switch m.noteCompared(t.Table, r.Rows); {
		case err != nil && bucket.CauseOf(err) != bucket.Missing:
			return err
		case err == nil && hex.EncodeToString(digest.Sum(nil)) == r.SHA256:
		case damage == "":
			damage = m.Bucket.URL(r.Key) + " " + fault
		default:
			others++
		}
		return nil
	})
	if others > 0 {
		damage += fmt.Sprintf(", and %d more are missing or damaged", others)
	}
	if damage != "" {
		damage += exportAgain(t.Name)
	}
	return damage, err
}

func exportAgain(table string) string {
	return "; export it again with " + spelling.Flag("reload", table)
}

// compareExport holds the rows that were written to the source's count or, if that is due, to its checksum.
func (m *Migration) compareExport(ctx context.Context, t *table, record *tableRecord) (difference string, err error) {
	var rows int64
	var sum uint64
	if err := m.eachReceipt(t.Name, func(r receipt) error {
		rows, sum = rows+r.Rows, sum+r.Sum
		return nil
	}); err != nil {
		return "", err
	}
	setAside, sourceSum := m.state.Load().counter(setAsideKey+t.Name), sum
	record.SourceRows, record.TargetRows, record.Compared = nil, &rows, nil
	switch {
	case record.Abandoned:
		return "some of its chunks were dropped" + exportAgain(t.Name), nil
	case m.ignoresSource(record):
		return "", nil
	case setAside == 0 && (m.Settings.Verify || record.Recheck):
		record.Compared = &verify.Result{TargetRows: rows}
		record.Compared.SourceRows, sourceSum, err = m.sumSource(ctx, t)
		record.SourceRows = &record.Compared.SourceRows
	default:
		record.SourceRows, err = m.countSource(ctx, t)
	}
	switch {
	case err != nil:
		return "", err
	case *record.SourceRows != rows+setAside:
		difference = fmt.Sprintf("the source has %s rows and the export has %s", humanize.Comma(*record.SourceRows), humanize.Comma(rows+setAside))
	case sourceSum != sum:
		difference = "the source has other values than the export"
	default:
		return "", nil
	}
	switch {
	case record.Recheck:
		return difference + "; the run spanned two snapshots, so the export is not consistent; start over with --reload '*', or accept that with --no-recheck", nil
	case !m.sameData:
		return difference + "; the source may have changed since it was read, which --no-recheck accepts", nil
	}
	return difference + exportAgain(t.Name), nil
}

// sumSource reads a table again. Its rows pass through Avro, a megabyte at a time, to be spelled as the exported ones were.
func (m *Migration) sumSource(ctx context.Context, t *table) (count int64, total uint64, err error) {
	var columns []string
	for _, pair := range t.Pairs {
		columns = append(columns, m.Source.Quote(pair.From.Name))
	}
	conn, err := m.Read(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Release()
	rows, err := conn.Query(ctx, t.Select(m.Source, columns))
	if err != nil {
		return 0, 0, err
	}
	defer rows.Close()
	var sum rowSum
	var buffer bytes.Buffer
	for more := true; more; buffer.Reset() {
		if more, err = encodeSome(&buffer, rows); err != nil {
			return 0, 0, err
		}
		decoded, err := avro.NewReader(bytes.NewReader(buffer.Bytes()))
		for err == nil {
			var row record.Row
			if row, err = decoded.Read(); err == nil {
				sum.add(row)
				count++
			}
		}
		if err != io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
			return 0, 0, err
		}
	}
	return count, sum.total, nil
}

func encodeSome(buffer *bytes.Buffer, rows record.Reader) (more bool, err error) {
	writer, err := avro.NewWriter(buffer, rows.Schema(), avro.WriterOptions{Codec: "none"})
	for err == nil && buffer.Len() < 1<<20 {
		var row record.Row
		if row, err = rows.Read(); err == io.EOF { //nolint:errorlint // the error of a cut connection may wrap io.EOF
			return false, writer.Close()
		} else if err == nil {
			err = writer.Write(row)
		}
	}
	if err != nil {
		return false, err
	}
	return true, writer.Close()
}

// inventory stands for a set of keys and sizes, in no more memory for a larger one.
type inventory struct{ objects, sum uint64 }

func (i inventory) with(key string, size int64) inventory {
	return inventory{i.objects + 1, i.sum + xxhash.Sum64String(fmt.Sprint(size, " ", key))}
}

// audit finds where the bucket has other objects than the journals.
func (m *Migration) audit(ctx context.Context) (problems []string, err error) {
	const mostStrangers = 5
	found, strangers := map[string]inventory{}, 0
	for _, t := range m.plan.Tables {
		found[t.Directory()] = inventory{}
	}
	ofHistory := m.historyObjects()
	err = m.Bucket.Each(ctx, "", func(object bucket.Object) error {
		dir, name, _ := strings.Cut(object.Key, "/")
		if listed, ours := found[dir]; ours && strings.HasPrefix(name, "part-") {
			found[dir] = listed.with(object.Key, object.Size)
		} else if object.Key != manifestKey && object.Key != markerKey && !ofHistory(dir, name) {
			if strangers++; strangers <= mostStrangers {
				problems = append(problems, m.Bucket.URL(object.Key)+" is no part of the export; remove it, and run this again")
			}
		}
		return nil
	})
	for _, t := range m.plan.Tables {
		var written inventory
		if err == nil {
			err = m.eachReceipt(t.Name, func(r receipt) error {
				written = written.with(r.Key, r.Bytes)
				return nil
			})
		}
		if listed := found[t.Directory()]; listed != written || written.objects == 0 {
			problems = append(problems, fmt.Sprintf("%s does not hold what was written there (objects: %d found, %d written)%s",
				m.Bucket.URL(t.Directory()), listed.objects, written.objects, exportAgain(t.Name)))
		}
	}
	if more := len(problems) - 4*mostStrangers; more > 0 {
		problems = append(problems[:4*mostStrangers], fmt.Sprintf("and %d more like these; --reload '*' exports every table again", more))
	}
	return problems, err
}
