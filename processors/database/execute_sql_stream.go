package database

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// execution is one run of a statement.
type execution struct {
	session *flow.Session
	config  flow.Config
	input   *flow.FlowFile
	inputID string
	format  resultFormat

	sql           string
	args          []record.Value
	before, after []string
	// flush sends on the parts made so far.
	flush func() error
	// alone says that no other statement may follow it in its session.
	alone bool

	resultID string
	// waited is how long the result took to begin.
	waited time.Duration
	// parts counts the flowfiles transferred, and filled the rows of the latest.
	parts, filled int64
}

func (x *execution) run(ctx context.Context, conn dialect.Conn) error {
	if err := runAll(ctx, conn, x.before); err != nil {
		return fmt.Errorf("sql_pre_query: %w", err)
	}
	last, err := x.stream(ctx, conn)
	if err != nil {
		return err
	}
	if err := runAll(ctx, conn, x.after); err != nil {
		x.session.Remove(last)
		return fmt.Errorf("sql_post_query: %w", err)
	}
	x.transfer(last)
	if x.config.Int("max_rows_per_flowfile") > 0 && x.config.Int("output_batch_size") == 0 {
		x.session.Stamp("fragment.count", strconv.FormatInt(x.parts, 10))
	}
	if x.input != nil {
		x.session.Remove(x.input)
	}
	return nil
}

func (x *execution) transfer(file *flow.FlowFile) {
	x.session.Transfer(file, "success")
	x.session.Count(x.filled)
	x.parts++
}

func runAll(ctx context.Context, conn dialect.Conn, statements []string) error {
	for _, sql := range statements {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// stream transfers every part of the result but the last, which it returns.
func (x *execution) stream(ctx context.Context, conn dialect.Conn) (*flow.FlowFile, error) {
	started := time.Now()
	rows, err := conn.Query(ctx, x.sql, x.args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	result := &lookahead{rows: rows}
	if err := result.advance(); err != nil {
		return nil, err
	}
	x.waited, x.resultID = time.Since(started), uuid.NewString()
	for batchSize := x.config.Int("output_batch_size"); ; {
		file := x.session.Create(x.input)
		if err := x.fill(file, result); err != nil {
			x.session.Remove(file)
			return nil, err
		}
		if result.ended {
			return file, nil
		}
		x.transfer(file)
		if batchSize > 0 && x.parts%batchSize == 0 {
			if err := x.flush(); err != nil {
				return nil, err
			}
		}
	}
}

// fill writes one part of the result.
func (x *execution) fill(file *flow.FlowFile, result *lookahead) error {
	started := time.Now()
	count, err := x.format.write(x.session, file, result, x.config.Int("max_rows_per_flowfile"))
	if err != nil {
		return err
	}
	x.label(file, count, time.Since(started))
	x.filled = count
	return nil
}

func (x *execution) label(file *flow.FlowFile, rows int64, fetched time.Duration) {
	setNumber := func(name string, n int64) { file.Set(name, strconv.FormatInt(n, 10)) }
	setNumber("executesql.row.count", rows)
	setNumber("executesql.query.executiontime", x.waited.Milliseconds())
	setNumber("executesql.query.fetchtime", fetched.Milliseconds())
	setNumber("executesql.query.duration", x.waited.Milliseconds()+fetched.Milliseconds())
	setNumber("executesql.resultset.index", 0)
	file.Note(x.sql)
	file.Unset("executesql.error.message")
	if x.input != nil {
		file.Set("input.flowfile.uuid", x.inputID)
	}
	if x.config.Int("max_rows_per_flowfile") > 0 {
		file.Set("fragment.identifier", x.resultID)
		setNumber("fragment.index", x.parts)
		file.Unset("fragment.count")
	}
}
