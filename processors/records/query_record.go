package records

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect/sqlite/rowquery"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, queryRecordSpec) }

const (
	queryRoute = "QueryRecord.Route"
	queryError = "queryrecord.error"
)

var queryRecordSpec = flow.ProcessorSpec{
	Type:    "QueryRecord",
	Summary: "Runs SQL queries over the rows of a flowfile, each with a relationship of its own.",
	Description: "The table is `FLOWFILE`. Selected columns pass unchanged, and arithmetic on decimals is exact. " +
		"[QueryRecord](reference/records.md#queryrecord) lists the SQL that it takes.",
	Example: "record_reader: csv\nrecord_writer: csv_out\nlarge: SELECT * FROM FLOWFILE WHERE price > 100",
	NiFi: flow.NiFi{Types: []string{"QueryRecord"}, Differences: []string{
		"It takes the common part of Calcite's SQL; RPATH, UNNEST, INTERVAL, USING and rarer functions are refused.",
		"A decimal quotient or average whose digits never end fails the flowfile unless the query rounds it.",
		"AVG of integers is a decimal, where NiFi cuts it to an integer.",
		"Integer overflow, and a CAST that would cut text or a fraction, fail the flowfile.",
		"NaN equals itself and is above every other number.",
	}},
	Properties: []flow.Property{
		recordio.ReaderProperty(), recordio.WriterProperty(),
		{
			Name: "include_zero_record_flowfiles", Type: flow.Boolean, Default: "true",
			Description: "Whether a result with no rows goes on.",
		},
		{Name: "cache_schema", Needless: true, Description: "Each flowfile has its own schema."},
		{Name: "default_decimal_precision", Aliases: []string{"dbf-default-precision"}, Expression: true, Needless: true, Description: "Decimals are exact."},
		{Name: "default_decimal_scale", Aliases: []string{"dbf-default-scale"}, Expression: true, Needless: true, Description: "Decimals are exact."},
	},
	Dynamic: &flow.Property{
		Name: "*", Expression: true,
		Description: "One SELECT, whose result goes to the relationship of this name.",
	},
	Relationships: []flow.Relationship{
		{Name: "original", Description: "The input, once every query has run."},
		{Name: "failure", Role: flow.Failure, Description: "An input that cannot be read, or on which a query fails. No query's result goes on."},
	},
	Routes: func(config flow.Config) (routes []flow.Relationship) {
		for _, name := range queryNames(config) {
			if !isQueryOutcome(name) {
				routes = append(routes, flow.Relationship{Name: name, Description: "The result of the query of this name."})
			}
		}
		return routes
	},
	Attributes: []flow.Attribute{
		{Name: queryRoute, Description: "The relationship that the flowfile went to."},
		{Name: "record.count", Description: "The rows in a result. On input, a count that the content does not match fails the flowfile."},
		{Name: "mime.type", Description: "The media type of a result."},
		{Name: queryError, Description: "Why an input went to failure."},
	},
	Check:    checkQueryRecord,
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		return &queryRecord{config: config, names: queryNames(config)}, nil
	},
}

func queryNames(config flow.Config) []string { return slices.Sorted(maps.Keys(config.Dynamic())) }

func isQueryOutcome(name string) bool { return name == "original" || name == "failure" }

func checkQueryRecord(config flow.Config) (findings []flow.Finding) {
	names := queryNames(config)
	if len(names) == 0 {
		findings = append(findings, flow.Finding{Message: "there is no query; add a property such as `selected: SELECT * FROM FLOWFILE`"})
	}
	for _, name := range names {
		if isQueryOutcome(name) {
			findings = append(findings, flow.Finding{Property: name, Message: name + " is a relationship already; give the query another name"})
		} else if sql := config.Source(name); !strings.Contains(sql, "${") {
			if err := rowquery.Check(sql); err != nil {
				findings = append(findings, flow.Finding{Property: name, Message: err.Error()})
			}
		}
	}
	return findings
}

type queryRecord struct {
	config flow.Config
	names  []string
}

func (p *queryRecord) Start(context.Context, *flow.Session) error {
	dir, _, err := p.config.Disk()
	if err == nil {
		rowquery.Sweep(dir)
	}
	return err
}

func (p *queryRecord) Trigger(ctx context.Context, session *flow.Session) error {
	dir, _, err := p.config.Disk()
	if err != nil {
		return err
	}
	deadline := time.Now().Add(trigger.Time)
	for input := session.Get(); input != nil; input = session.Get() {
		input.Unset(queryError)
		results, err := p.query(ctx, session, input, dir)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, rowquery.ErrScratch) {
			return fmt.Errorf("%w; it needs room in %s for the rows, and as much again to sort them", err, dir)
		}
		p.route(session, input, results, err)
		if time.Now().After(deadline) {
			break
		}
	}
	return nil
}

type queryResult struct {
	file *flow.FlowFile
	rows int64
}

// query gives the flowfiles that it made, also after an error.
func (p *queryRecord) query(ctx context.Context, session *flow.Session, input *flow.FlowFile, dir string) (results []queryResult, err error) {
	config, err := p.config.For(input)
	if err != nil {
		return nil, err
	}
	in, err := recordio.Read(recordio.ReaderOf(config), session, input)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	schema, texts, queries := schemaToQuery(in), config.Dynamic(), make([]*rowquery.Query, len(p.names))
	for i, name := range p.names {
		if queries[i], err = rowquery.Compile(texts[name], schema); err != nil {
			return nil, fmt.Errorf("query %s: %w", name, err)
		}
	}
	table, err := rowquery.Load(ctx, dir, in, queries...)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	for i, query := range queries {
		results = append(results, queryResult{file: session.Create(input)})
		out, err := recordio.Write(recordio.WriterOf(config), session, results[i].file, query.Schema())
		if err == nil {
			err = table.Run(ctx, query, out.Write)
		}
		if err == nil {
			results[i].rows, err = out.Rows, out.Close()
		}
		if err != nil {
			return results, fmt.Errorf("query %s: %w", p.names[i], err)
		}
	}
	return results, nil
}

// schemaToQuery leaves a column with no values untyped. As text, it would make text of
// COALESCE(sale_price, price), which would then sort another way in that one file.
func schemaToQuery(in *recordio.Input) *record.Schema {
	inferred, ok := in.Reader.(interface{ Untyped(field int) bool })
	schema := &record.Schema{Name: in.Schema().Name, Fields: slices.Clone(in.Schema().Fields)}
	for i := range schema.Fields {
		if ok && inferred.Untyped(i) {
			schema.Fields[i].Kind = record.Null
		}
	}
	return schema
}

func (p *queryRecord) route(session *flow.Session, input *flow.FlowFile, results []queryResult, failure error) {
	send := func(file *flow.FlowFile, relationship string) {
		file.Set(queryRoute, relationship)
		session.Transfer(file, relationship)
	}
	for i, result := range results {
		if failure != nil || result.rows == 0 && !p.config.Bool("include_zero_record_flowfiles") {
			session.Remove(result.file)
			continue
		}
		session.Count(result.rows)
		send(result.file, p.names[i])
	}
	if failure != nil {
		input.Set(queryError, briefReason(failure))
		send(input, "failure")
	} else {
		send(input, "original")
	}
}
