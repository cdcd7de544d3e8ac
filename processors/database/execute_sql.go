package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/avro"
	"github.com/levada-flow/levada/internal/dialect"
)

func init() { specs = append(specs, executeSQLSpec) }

// maxStatementBytes bounds SQL that comes as content.
const maxStatementBytes = 16 << 20

var executeSQLSpec = flow.ProcessorSpec{
	Type:    "ExecuteSQL",
	Summary: "Runs a statement and streams its result, of any size, to Avro.",
	Description: "The result is emitted whole or not at all: if the connection is cut, the statement runs again. " +
		"A statement that changes data runs on a write connection, and may run more than once.",
	Input:   flow.InputOptional,
	Ingests: true,
	Properties: append([]flow.Property{
		databaseProperty,
		{
			Name: "sql_query", Aliases: []string{"SQL Query", "SQL select query"}, Expression: true, Subject: true,
			Description: "One statement, with ? for each parameter. The default is the input's content, up to 16 MiB.",
		},
		{
			Name: "sql_pre_query", Aliases: []string{"SQL Pre-Query", "sql-pre-query"}, Expression: true,
			Description: "Statements to run before it on the same connection, parted by semicolons.",
		},
		{
			Name: "sql_post_query", Aliases: []string{"SQL Post-Query", "sql-post-query"}, Expression: true,
			Description: "Statements to run on the same connection once the whole result is read.",
		},
		{
			Name: "max_wait_time", Aliases: []string{"Max Wait Time"}, Type: flow.Duration, Default: "0s", Expression: true,
			Description: "The longest that the statements may take, with the reading of the result. 0 is no limit.",
		},
		{
			Name:    "max_rows_per_flowfile",
			Aliases: []string{"Max Rows Per FlowFile", "Max Rows Per Flow File", "max_rows_per_flow_file", "esql-max-rows"},
			Type:    flow.Integer, Default: "0", Expression: true,
			Description: "The most rows in one flowfile. 0 puts the whole result in one.",
		},
		{
			Name: "output_batch_size", Aliases: []string{"Output Batch Size", "esql-output-batch-size"},
			Type: flow.Integer, Default: "0", Expression: true,
			Description: "Sends flowfiles on in batches of this many while the result is still being read. " +
				"After a fault their rows come again. 0 waits for the whole result.",
		},
		{
			Name: "compression_format", Aliases: []string{"Compression Format", "compression-format"},
			Type: flow.Choice, Choices: avro.Codecs, Default: "none",
			Description: "The compression of the Avro blocks.",
		},
	}, needlessInExecute...),
	Dynamic: &flow.Property{
		Name: argumentPrefix + "*", Expression: true,
		Description: "Parameter N, from 1: sql.args.N.type (a JDBC type), sql.args.N.value (NULL if absent) " +
			"and sql.args.N.format. An attribute of the same name wins.",
	},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The result, as Avro. One with no rows is still a flowfile."},
		{Name: "failure", Role: flow.Failure, Description: "An input whose statement the server refuses, or whose result cannot be carried."},
	},
	Attributes: []flow.Attribute{
		{Name: "executesql.row.count", Description: "The rows in this flowfile."},
		{Name: "record.count", Description: "The same."},
		{Name: "executesql.query.executiontime", Description: "Milliseconds until the result began."},
		{Name: "executesql.query.fetchtime", Description: "Milliseconds spent on this flowfile's rows."},
		{Name: "executesql.query.duration", Description: "The sum of those two."},
		{Name: "executesql.resultset.index", Description: "Always 0."},
		{Name: "executesql.error.message", Description: "Why an input went to failure."},
		{Name: "input.flowfile.uuid", Description: "The input's uuid."},
		{Name: "mime.type", Description: avro.MimeType},
		{Name: "fragment.identifier", Description: "With max_rows_per_flowfile: the same for all parts of a result."},
		{Name: "fragment.index", Description: "With max_rows_per_flowfile: the part's index, from 0."},
		{Name: "fragment.count", Description: "With max_rows_per_flowfile and no output_batch_size: the number of parts."},
	},
	Check: checkExecuteSQL,
	New: func(config flow.Config) (flow.Processor, error) {
		database := serviceOf(config)
		if database.snapshot && (config.IsSet("sql_pre_query") || config.IsSet("sql_post_query")) {
			return nil, errors.New("sql_pre_query and sql_post_query need a connection of their own, " +
				"which a service with snapshot: true cannot give; remove them or the snapshot")
		}
		return &executeSQL{config: config, database: database}, nil
	},
}

func checkExecuteSQL(config flow.Config) (findings []flow.Finding) {
	if config.IsSource() && !config.IsSet("sql_query") {
		findings = append(findings, flow.Finding{Property: "sql_query",
			Message: "with no incoming connection there is no statement to run; set sql_query"})
	}
	if config.Int("output_batch_size") > 0 || strings.Contains(config.Text("output_batch_size"), "${") {
		findings = append(findings, flow.Finding{Property: "output_batch_size", Warning: true,
			Message: "this weakens exactly-once: after a crash or a cut connection, rows that were sent on come again; " +
				"leave it at 0, or load with statement_type: upsert"})
	}
	for _, property := range []string{"sql_pre_query", "sql_query", "sql_post_query"} {
		if script := config.Text(property); !strings.HasPrefix(script, "${") && changesData(dialect.SplitStatements(script)) {
			findings = append(findings, flow.Finding{Property: property, Warning: true,
				Message: "this weakens exactly-once: the change commits before the flow does, and after a crash " +
					"it is made again and the first result is lost; make sure that it is safe to repeat"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.Dynamic())) {
		match, text := argumentName.FindStringSubmatch(name), config.Dynamic()[name]
		if match == nil {
			findings = append(findings, flow.Finding{Property: name,
				Message: "write sql.args.N.type, sql.args.N.value or sql.args.N.format, with N from 1"})
		} else if _, err := argumentKind(text); err != nil && match[2] == "type" && !strings.Contains(text, "${") {
			findings = append(findings, flow.Finding{Property: name, Message: err.Error()})
		}
	}
	return findings
}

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
		if err := e.execute(ctx, x); err != nil || !paged || x.alone || session.Full() || time.Since(started) > timePerTrigger {
			return err
		}
	}
	return nil
}

func (e *executeSQL) execute(ctx context.Context, x *execution) error {
	err := e.run(ctx, x)
	if err != nil {
		err = fmt.Errorf("%s: %w", x.subject(), err)
	}
	switch {
	case err == nil:
		return nil
	case !isRefusal(err):
		return stopIfHopeless(err)
	case x.input == nil:
		return flow.Fatal(err)
	case x.parts > 0:
		e.verdicts.Store(x.inputID, err.Error())
		return err
	}
	x.fail(err.Error())
	return nil
}

func (e *executeSQL) run(ctx context.Context, x *execution) (err error) {
	if x.config, err = e.config.For(x.input); err != nil {
		return refusal(err)
	}
	if x.args, err = arguments(x.config, x.input); err != nil {
		return refusal(err)
	}
	if x.sql, err = x.statement(); err != nil {
		return err
	}
	x.before = dialect.SplitStatements(x.config.Text("sql_pre_query"))
	x.after = dialect.SplitStatements(x.config.Text("sql_post_query"))

	effect, lease := dialect.EffectOf(x.sql), e.database.Reader
	writes := effect >= dialect.ChangesRows || changesData(x.before) || changesData(x.after)
	x.alone = effect != dialect.ChangesNothing || len(x.before)+len(x.after) > 0 || e.config.IsSet("max_rows_per_flowfile")
	x.flush = func() error { return e.database.flushIfSafe(x.session, writes) }
	switch {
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

func (x *execution) statement() (string, error) {
	sql := x.config.Text("sql_query")
	if !x.config.IsSet("sql_query") {
		if size := x.input.Size(); size > maxStatementBytes {
			return "", refusal(fmt.Errorf("the content has %d bytes and a statement may have %d; "+
				"if it is not SQL, set sql_query", size, maxStatementBytes))
		}
		content, err := io.ReadAll(x.session.Read(x.input))
		if err != nil {
			return "", err
		}
		sql = string(content)
	}
	if strings.TrimSpace(sql) == "" {
		return "", refusal(errors.New("the statement is empty; give it in sql_query or as the content"))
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
