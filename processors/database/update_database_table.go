package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

type updateDatabaseTable struct {
	config   flow.Config
	database *service
	tables   tableCache
}

func (u *updateDatabaseTable) Trigger(ctx context.Context, session *flow.Session) error {
	started := time.Now()
	for file := session.Get(); file != nil; file = session.Get() {
		file.Unset(updateTableError)
		err := u.update(ctx, session, file)
		if _, ofSetup := errors.AsType[setupFault](err); ofSetup || dialect.IsRefusal(err) {
			file.Set(updateTableError, briefly(err))
			session.Transfer(file, "failure")
		} else if err != nil {
			return stopIfHopeless(err)
		}
		if time.Since(started) > trigger.Time {
			break
		}
	}
	return nil
}

// update sends the flowfile on to success, unless it returns an error.
func (u *updateDatabaseTable) update(ctx context.Context, session *flow.Session, file *flow.FlowFile) error {
	config, err := u.config.For(file)
	if err != nil {
		return refusal(err)
	}
	name, err := targetTable(config)
	if err != nil {
		return refusal(err)
	}
	file.Set("output.table", config.Text("table_name"))
	in, err := readRecords(recordio.ReaderOf(config), session, file)
	if err != nil {
		return refusal(err)
	}
	defer in.Close()
	g := &growth{config: config, database: u.database, tables: &u.tables, name: name, fields: in.Schema().Fields}
	var columns []string
	err = within(ctx, time.Duration(min(config.Int("query_timeout"), math.MaxInt32))*time.Second, func(ctx context.Context) (err error) {
		columns, err = g.run(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("update table %s: %w", name, err)
	}
	if err := checkCodes(in, g.table, columns); err != nil {
		return refusal(fmt.Errorf("update table %s: %w", name, err))
	}
	sameName := func(field record.Field, column string) bool { return field.Name == column }
	if !config.Bool("update_field_names") || slices.EqualFunc(g.fields, columns, sameName) {
		session.Transfer(file, "success")
		return nil
	}
	renamed := session.Create(file)
	if err := writeRenamed(recordio.WriterOf(config), session, renamed, in, columns); err != nil {
		session.Remove(renamed)
		return refusal(err)
	}
	session.Transfer(renamed, "success")
	session.Remove(file)
	return nil
}

// code is text such as a postcode or a phone number, of which a number loses the start.
var code = regexp.MustCompile(`^[0+]\d+$`)

// checkCodes refuses rows whose codes would load into a column for numbers, which
// is what an earlier flowfile makes if it happens to have none. It leaves the rows at their start.
func checkCodes(in *recordio.Input, table *schema.Table, columns []string) error {
	var watched []int
	for i, field := range in.Schema().Fields {
		isText := field.SQLType == "" && (field.Kind == record.String || slices.Contains(field.Also, record.String))
		if isText && slices.ContainsFunc(table.Columns, func(c schema.Column) bool {
			return c.Name == columns[i] && (c.Type.ForNumbers || record.Int <= c.Type.Kind && c.Type.Kind <= record.Decimal)
		}) {
			watched = append(watched, i)
		}
	}
	for len(watched) > 0 {
		row, err := in.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
			return in.Resume(rowfile.Position{})
		} else if err != nil {
			return err
		}
		for _, i := range watched {
			if row[i].Kind == record.String && code.Match(row[i].Bytes) {
				return fmt.Errorf("row %d: column %s is for numbers, so %.40q would lose its first character; "+
					"make it a column of text, or give the reader a schema in which the field is a number", in.Position().Row, columns[i], row[i].Bytes)
			}
		}
	}
	return nil
}

func writeRenamed(format recordio.WriterService, session *flow.Session, file *flow.FlowFile, in record.Reader, names []string) error {
	fields := slices.Clone(in.Schema().Fields)
	for i, name := range names {
		fields[i].Name = name
	}
	out, err := recordio.Write(format, session, file, &record.Schema{Name: in.Schema().Name, Fields: fields})
	for err == nil {
		var row record.Row
		if row, err = in.Read(); err == io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
			return out.Close()
		} else if err == nil {
			err = out.Write(row)
		}
	}
	return err
}
