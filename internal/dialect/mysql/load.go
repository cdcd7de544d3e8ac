package mysql

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// loader is one call of Load.
//
// LOAD DATA LOCAL turns errors into warnings whatever the sql_mode: it skips
// duplicates, clamps numbers and cuts text. Other statements round with a note.
//
//  1. Every statement is followed by a look at its warnings and notes. Any that
//     is not known to be harmless fails the load, and so does one that the server
//     counts but does not list.
//  2. An insert fails unless the server counts as many rows as were sent.
//  3. What the server would change without a word, a guard refuses first.
//  4. The driver ends a load normally even when its input fails, so a load runs
//     only inside a transaction.
//  5. The driver hangs up when LOAD DATA ends in a true error, as from a trigger.
//     Under Attempt the transaction must outlive bad data, so INSERT does the work.
type loader struct {
	dialect.Load
	link   *link
	types  []columnType
	guards []columnGuard
	source dialect.RowSource
	// maxValue is the largest size that checkSize passes.
	maxValue int
	computed
	// statementRows is the most rows of one statement, which the generated columns set.
	statementRows int

	read, matched int64
	// sourceErr is the error of the source, which goes back as it is.
	sourceErr error
}

type columnGuard struct {
	column int
	check  guard
}

func (c *conn) Load(ctx context.Context, load dialect.Load, source dialect.RowSource) (int64, error) {
	if !c.inTransaction {
		return 0, errNoTransaction
	}
	if len(load.Columns) == 0 {
		return 0, dialect.Errorf(dialect.BadStatement, "a load needs at least one column")
	}
	l := newLoader(c.link, load, source)
	err := c.do(ctx, func() error {
		if c.altered {
			if err := c.link.pin(ctx); err != nil {
				return err
			}
		}
		return l.run(ctx, c.attempts > 0)
	})
	if l.sourceErr != nil && ctx.Err() == nil {
		return l.read, l.sourceErr
	}
	if load.Statement == dialect.DeleteOne {
		return l.matched, err
	}
	return l.read, err
}

func newLoader(link *link, load dialect.Load, source dialect.RowSource) *loader {
	l := &loader{Load: load, link: link, source: source, statementRows: math.MaxInt}
	l.maxValue = min(link.server.maxPacket-packetSlack, dialect.MaxValueBytes)
	for i, column := range load.Columns {
		l.types = append(l.types, parseType(column.Type.SQL))
		if check := guardFor(l.types[i], column.Type.Kind, link.server); check != nil {
			l.guards = append(l.guards, columnGuard{i, check})
		}
	}
	return l
}

func (l *loader) run(ctx context.Context, inAttempt bool) error {
	if err := l.findGenerated(ctx); err != nil {
		return err
	}
	if l.Statement == dialect.Insert && !inAttempt && !l.link.refusesInfile {
		// A refusal comes before the first row is read.
		if err := l.loadData(ctx); !hasNumber(err, infileRefusals...) {
			return err
		}
		l.link.refusesInfile = true
	}
	return l.loadBatches(ctx)
}

// next returns a row that has passed the guards, or nil at the end of the source.
func (l *loader) next() (record.Row, error) {
	row, err := l.source.Read()
	if err != nil {
		if err != io.EOF { //nolint:errorlint // an error that merely wraps io.EOF is a cut stream
			l.sourceErr = err
		}
		return nil, nil
	}
	l.read++
	if len(row) != len(l.Columns) {
		return nil, dialect.Errorf(dialect.BadStatement, "a row has %d values for %d columns", len(row), len(l.Columns))
	}
	for i := range row {
		if size := len(row[i].Bytes); size > l.maxValue {
			return nil, l.refuse(i, checkSize(size, l.link.server.maxPacket))
		}
	}
	for _, guard := range l.guards {
		if v := &row[guard.column]; v.Kind != record.Null {
			if why := guard.check(v); why != nil {
				return nil, l.refuse(guard.column, why)
			}
		}
	}
	return row, nil
}

func (l *loader) refuse(column int, why error) error {
	name := l.Columns[column].Name
	return badValue(name, fmt.Errorf("column %s: %w", name, why))
}

// harmless warnings are about deprecated syntax, the binary log and the planner.
var harmless = []uint16{1287, 1592, 1681, 3170}

// verify keeps invariants 1 and 2 for the statement that has just run.
func (l *loader) verify(ctx context.Context, sent, matched int64) error {
	count, err := l.link.texts(ctx, "SHOW COUNT(*) WARNINGS")
	if err != nil {
		return err
	}
	if count[0][0] != "0" {
		if err := l.judgeWarnings(ctx, count[0][0]); err != nil {
			return err
		}
	}
	if l.Statement == dialect.Insert && matched != sent {
		return dialect.Errorf(dialect.BadData, "the server stored %d of %d rows, and gave no reason", matched, sent)
	}
	return nil
}

func (l *loader) judgeWarnings(ctx context.Context, count string) error {
	warnings, err := l.link.texts(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		number, _ := strconv.ParseUint(warning[1], 10, 16)
		if !slices.Contains(harmless, uint16(number)) && !l.roundsGenerated(warning[0], uint16(number), warning[2]) {
			return serverError(uint16(number), "", warning[2], dialect.BadData)
		}
	}
	if strconv.Itoa(len(warnings)) != count { // MySQL lets no ordinary session raise the limit
		return dialect.Errorf(dialect.BadData, "the server gave a warning that its max_error_count hides; raise that setting")
	}
	return nil
}
