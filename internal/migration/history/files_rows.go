package history

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/format/parquet"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Encoder begins a file in the history's format. It writes the text columns as text.
type Encoder func(out io.Writer, shape *record.Schema, textColumns []string) (record.Writer, error)

// fileShape is that of a table's files, which is as its snapshot's would be now.
type fileShape struct {
	record.Schema
	texts []string
}

func (f *files) ready(ctx context.Context, t *table) error {
	read, err := t.Fields(ctx, f.setup.Source)
	if dialect.CauseOf(err) == dialect.Missing {
		return fmt.Errorf("%w: %s", apply.ErrStale, err.Error())
	} else if err != nil {
		return err
	}
	shape := &fileShape{Schema: record.Schema{Name: t.Source.Name.Name, Fields: slices.Concat(read, plan.HistoryFields)}}
	var menders []*rules.Mender
	var wideners []*schema.Fitter
	for i, pair := range t.Pairs {
		if shape.Fields[i].Name = pair.To.Name; t.Wanted.Columns[i].Override != "" {
			shape.texts = append(shape.texts, pair.To.Name)
		}
		menders = append(menders, rules.NewMender(t.Rules, plan.FileColumn(shape.Fields[i], false)))
		wideners = append(wideners, schema.NewFitter(pair.From.Column))
	}
	f.shapes[t] = shape
	t.fit = func(row record.Row, used []string) ([]string, error) {
		for i := range row {
			// The change may be from before its column became wider.
			if v, field := &row[i], &shape.Fields[i]; v.Kind != record.Null && v.Kind != field.Kind && !slices.Contains(field.Also, v.Kind) {
				if err := wideners[i].Fit(v); err != nil {
					return used, misfit(field.Name, "", err)
				}
			}
			if menders[i] != nil {
				used = append(used, menders[i].Mend(&row[i])...)
			}
		}
		return used, nil
	}
	return nil
}

func (f *files) path(t *table, extension string) string {
	return filepath.Join(f.Scratch, fmt.Sprint(t.number, ".", extension))
}

// add keeps no file open, and no writer, since there may be any number of tables.
func (f *files) add(_ context.Context, t *table, rows []byte) error {
	flags := os.O_WRONLY | os.O_APPEND
	if !f.spooled[t] {
		flags, f.spooled[t] = flags|os.O_CREATE|os.O_TRUNC, true
	}
	file, err := os.OpenFile(f.path(t, "rows"), flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(rows)
	return cmp.Or(err, file.Close())
}

// encode makes a table's object of the rows that were added.
func (f *files) encode(t *table) (err error) {
	spool, err := os.Open(f.path(t, "rows"))
	if err != nil {
		return err
	}
	defer spool.Close()
	file, err := os.OpenFile(f.path(t, f.Format), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	shape, in, buffered := f.shapes[t], bufio.NewReader(spool), bufio.NewWriter(file)
	out, err := f.Encode(buffered, &shape.Schema, shape.texts)
	if err != nil {
		return t.halt("its next change", nil, err)
	}
	var size [sizeBytes]byte
	var packed []byte
	var row record.Row
	for {
		if _, err := io.ReadFull(in, size[:]); err == io.EOF {
			return cmp.Or(out.Close(), buffered.Flush())
		} else if err != nil {
			return err
		}
		count := int(binary.LittleEndian.Uint64(size[:]))
		packed = slices.Grow(packed[:0], count)[:count]
		if _, err := io.ReadFull(in, packed); err != nil {
			return err
		}
		row = apply.Unpack(packed, row)
		if err := out.Write(row); err != nil {
			return shape.explain(t, row, err)
		}
	}
}

func (s *fileShape) explain(t *table, row record.Row, err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		return err
	}
	if refused, ok := errors.AsType[*parquet.ValueError](err); ok {
		if at := slices.IndexFunc(t.Pairs, func(pair plan.Pair) bool { return pair.To.Name == refused.Column }); at >= 0 {
			asText := spelling.Flag("type", t.Name+"."+spelling.Name(t.Pairs[at].From.Name)+"=text")
			err = misfit(refused.Column, rules.Suggest(plan.FileColumn(s.Fields[at], false), row[at]), fmt.Errorf("%s (%s with a reload keeps it)", refused.Reason, asText))
		}
	}
	return t.halt(string(row[len(t.Pairs)+1].Bytes), row, err)
}
