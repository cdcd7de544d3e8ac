package database

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

// maxStatementBytes bounds SQL that comes as content.
const maxStatementBytes = 16 << 20

func changesData(statements []string) bool {
	return slices.ContainsFunc(statements, func(sql string) bool { return dialect.EffectOf(sql) >= dialect.ChangesRows })
}

// executeSQL emits a result whole or not at all.
//
//  1. Only io.EOF ends a result. Any other end rolls the session back.
//  2. A refusal sends the input to failure with no output beside it. Parts that
//     were transferred cannot be recalled, so then the trigger notes its
//     verdict and rolls back, and the next one routes the input.
//  3. A verdict lives in memory only. If it is lost, running the statement
//     again finds it again.
type executeSQL struct {
	config   flow.Config
	database *service
	format   resultFormat
	// verdicts maps an input's uuid to the reason for its failure.
	verdicts sync.Map
}

// Trigger lets pages that are read in a moment share a commit. Any other statement
// has one of its own, since it may be slow, or change something.
func (e *executeSQL) Trigger(ctx context.Context, session *flow.Session) error {
	if e.config.IsSource() {
		return e.execute(ctx, &execution{session: session})
	}
	started, first := time.Now(), true
	for input := session.Get(); input != nil; input, first = session.Get(), false {
		_, paged := input.Attribute(rangeAttribute)
		if !paged && !first {
			session.Keep(input)
			return nil
		}
		x := &execution{session: session, input: input}
		x.inputID, _ = input.Attribute("uuid")
		if reason, judged := e.verdicts.LoadAndDelete(x.inputID); judged {
			x.fail(reason.(string))
			return nil
		}
		if err := e.execute(ctx, x); err != nil || !paged || x.alone || session.Full() || time.Since(started) > trigger.Time {
			return err
		}
	}
	return nil
}

// Keeps a page that is a whole table, unless that is known to be small: a worker would load it in one transaction.
func (*executeSQL) Keeps(attributes map[string]string) bool {
	whole := attributes[rangeAttribute] == paging.AllRows || attributes[limitAttribute] == "0"
	return whole && attributes[migration.SmallAttribute] == ""
}

func (e *executeSQL) execute(ctx context.Context, x *execution) error {
	err := e.run(ctx, x)
	if err != nil {
		err = fmt.Errorf("%s: %w", x.subject(), err)
	}
	switch {
	case err == nil:
		return nil
	case !dialect.IsRefusal(err):
		return stopIfHopeless(err)
	case x.input == nil:
		return flow.Fatal(err)
	case x.parts > 0:
		e.verdicts.Store(x.inputID, briefly(err))
		return err
	}
	x.fail(briefly(err))
	return nil
}

func (e *executeSQL) run(ctx context.Context, x *execution) (err error) {
	if x.config, err = e.config.For(x.input); err != nil {
		return refusal(err)
	}
	x.format = e.format
	if x.args, err = arguments(x.config, x.input); err != nil {
		return refusal(err)
	}
	if x.sql, err = statementOf(x.config, "sql_query", x.session, x.input); err != nil {
		return err
	}
	x.before = dialect.SplitStatements(x.config.Text("sql_pre_query"))
	x.after = dialect.SplitStatements(x.config.Text("sql_post_query"))

	effect, lease := dialect.EffectOf(x.sql), e.database.Reader
	writes := effect >= dialect.ChangesRows || changesData(x.before) || changesData(x.after)
	x.alone = effect != dialect.ChangesNothing || len(x.before)+len(x.after) > 0 || e.config.IsSet("max_rows_per_flowfile")
	x.flush = func() error { return e.database.flushIfSafe(x.session, writes) }
	switch {
	case writes && e.database.borrowed:
		// What it returns would be lost with the loan, and a second run would not give it again.
		return loan.Unsuited{Reason: "its statement changes data"}
	case writes:
		lease = e.database.Writer
	case effect == dialect.ChangesSession:
		lease = e.database.Database.Reader // not one of the snapshot's, which cannot be replaced
	}
	conn, err := lease(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if len(x.before)+len(x.after) > 0 || effect == dialect.ChangesSession || effect == dialect.ChangesAnything {
		defer conn.Retire()
	}
	return within(ctx, x.config.Duration("max_wait_time"), func(ctx context.Context) error { return x.run(ctx, conn) })
}

// statementOf returns the SQL in a property or, if that is not set, in the input.
func statementOf(config flow.Config, property string, session *flow.Session, input *flow.FlowFile) (string, error) {
	sql := config.Text(property)
	if !config.IsSet(property) {
		if size := input.Size(); size > maxStatementBytes {
			return "", refusal(fmt.Errorf("the content has %d bytes and a statement may have %d; "+
				"if it is not SQL, set %s", size, maxStatementBytes, property))
		}
		reader := session.Read(input)
		defer reader.Close()
		content, err := io.ReadAll(reader)
		if err != nil {
			return "", err
		}
		sql = strings.TrimPrefix(string(content), "\uFEFF")
	}
	if strings.TrimSpace(sql) == "" {
		return "", refusal(fmt.Errorf("the statement is empty; give it in %s or as the content", property))
	}
	return sql, nil
}

// subject names what is being read, for errors.
func (x *execution) subject() string {
	if x.input != nil {
		table, _ := x.input.Attribute("generatetablefetch.tableName")
		if words, paged := x.input.Attribute(rangeAttribute); paged {
			return fmt.Sprintf("read %s (%s)", table, words)
		}
	}
	return "query"
}

func (x *execution) fail(reason string) {
	x.input.Set("executesql.error.message", reason)
	x.input.Note(x.sql)
	x.session.Transfer(x.input, "failure")
}
