package records

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/language/recordpath"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, updateRecordSpec) }

const (
	updateRecordError = "record.error.message"
	updateStrategy    = "replacement_value_strategy"
	updateByPath      = "record_path_value"
	updateRemoves     = "remove_fields"
)

var updateRecordSpec = flow.ProcessorSpec{
	Type:    "UpdateRecord",
	Summary: "Masks, computes, adds and removes the fields of each row.",
	Description: "Each property of your own is a [RecordPath](reference/records.md#updaterecord) to the fields to set. All of them see the row as it came in. " +
		"Other fields pass unchanged. A row that cannot be updated fails the whole flowfile.",
	Example: "record_reader: avro\nrecord_writer: avro_out\n/email: ${field.value:hash('SHA-256')}\nremove_fields: password",
	NiFi: flow.NiFi{
		Types: []string{"UpdateRecord"},
		Differences: []string{
			"Each property sees the row as it came in, never another's result, and two that set the same value fail the flowfile.",
			"A path matches a field whose name differs only in letter case, and reading a field that the input lacks fails the flowfile.",
			"A number, a boolean or a date that an expression computes keeps its type, and a null result is NULL, not empty text.",
			"Decimal arithmetic is exact, and dates are spelled as in ISO 8601 and are in UTC unless a zone is given.",
			"A function that cannot take a value fails the flowfile, where NiFi passes the value on or makes it null.",
			"The whole record cannot be replaced, and the RecordPath functions that build arrays, maps and records are not supported.",
			"The result is a child of the input, so it has another uuid.",
		},
	},
	Properties: []flow.Property{
		recordio.ReaderProperty(), recordio.WriterProperty(),
		{
			Name: updateStrategy, Aliases: []string{"Replacement Value Strategy"}, Type: flow.Choice, Default: "literal_value",
			Choices:     []string{"literal_value", updateByPath},
			Description: "Whether a value is text with expressions, or a RecordPath such as `concat(/first, ' ', /last)`.",
		},
		{Name: updateRemoves, Type: flow.List, Description: "The names of fields to leave out of the result. The input must have each."},
	},
	Dynamic: &flow.Property{
		Name: "/*", Expression: true,
		Description: "The new value of the fields at this path. As a literal value, its expressions also see field.name, field.type, field.value and record.index.",
	},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The updated rows."},
		{Name: "failure", Role: flow.Failure, Description: "An input that cannot be read, updated or written, unchanged and so not masked."},
	},
	Attributes: []flow.Attribute{
		{Name: "record.count", Description: "The number of rows. On input, a count that the content does not match fails the flowfile."},
		{Name: "mime.type", Description: "The media type of the result."},
		{Name: updateRecordError, Description: "Why an input went to failure. It quotes no value."},
	},
	Check: func(config flow.Config) []flow.Finding {
		_, findings := compileRecordUpdates(config)
		return findings
	},
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		updates, _ := compileRecordUpdates(config)
		return &recordUpdater{
			reader: recordio.ReaderOf(config), writer: recordio.WriterOf(config),
			updates: updates, byPath: config.Text(updateStrategy) == updateByPath, remove: config.List(updateRemoves),
		}, nil
	},
}

// compileRecordUpdates leaves as a Template a RecordPath that depends on the flowfile.
func compileRecordUpdates(config flow.Config) (updates []recordpath.Update, findings []flow.Finding) {
	for _, name := range slices.Sorted(maps.Keys(config.Dynamic())) {
		report := func(message string) { findings = append(findings, flow.Finding{Property: name, Message: message}) }
		target, err := recordpath.CompileTarget(name)
		if err != nil {
			report(err.Error())
		}
		update := recordpath.Update{Name: name, Target: target}
		update.Template, _ = expression.Compile(config.Source(name)) // The engine has compiled it.
		source, constant := update.Template.Constant()
		path, errPath := recordpath.Compile(source)
		byPath := config.Text(updateStrategy) == updateByPath
		switch errRows := update.Template.CheckForRows(); {
		case errRows != nil:
			report(errRows.Error())
		case byPath && slices.ContainsFunc(update.Template.Attributes(), func(name string) bool { return slices.Contains(recordpath.Variables, name) }):
			report("only a literal value sees field.value and its like; in a RecordPath, write . for the field")
		case byPath && constant && errPath != nil:
			report(errPath.Error())
		case byPath && constant:
			update.Template, update.Value = nil, path
		case constant && errPath == nil && strings.Contains(source, "(") && !path.IsLiteral():
			findings = append(findings, flow.Finding{
				Property: name, Warning: true, Message: "this is written as plain text; for a RecordPath, set " + updateStrategy + ": " + updateByPath,
			})
		}
		updates = append(updates, update)
	}
	if slices.ContainsFunc(config.List(updateRemoves), func(name string) bool { return strings.HasPrefix(name, "/") }) {
		findings = append(findings, flow.Finding{Property: updateRemoves, Message: "it takes names, not paths; leave out the /"})
	}
	if updates == nil && !config.IsSet(updateRemoves) {
		findings = append(findings, flow.Finding{Message: "there is nothing to do; add a property such as /email: hidden, or " + updateRemoves})
	}
	return updates, findings
}

type recordUpdater struct {
	reader  recordio.ReaderService
	writer  recordio.WriterService
	updates []recordpath.Update
	byPath  bool
	remove  []string
}

func (p *recordUpdater) Trigger(ctx context.Context, session *flow.Session) error {
	deadline := time.Now().Add(trigger.Time)
	for input := session.Get(); input != nil; input = session.Get() {
		input.Unset(updateRecordError)
		output := session.Create(input)
		switch rows, err := p.update(ctx, session, input, output); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			session.Remove(output)
			input.Set(updateRecordError, fmt.Sprintf("%.2000s", err))
			session.Transfer(input, "failure")
		default:
			session.Count(rows)
			session.Transfer(output, "success")
			session.Remove(input)
		}
		if time.Now().After(deadline) {
			break
		}
	}
	return nil
}

func (p *recordUpdater) update(ctx context.Context, session *flow.Session, input, output *flow.FlowFile) (rows int64, err error) {
	in, err := recordio.Read(p.reader, session, input)
	if err != nil {
		return 0, withoutValues(err)
	}
	defer in.Close()
	schema := in.Schema()
	row, errRead := in.Read()
	plan, err := p.plan(schema, input)
	if err == nil {
		schema = plan.Schema()
	} else if errRead != io.EOF { //nolint:errorlint // With no rows, a reader may know no fields, and nothing goes unmasked.
		return 0, err
	}
	out, err := recordio.Write(p.writer, session, output, schema)
	if err != nil {
		return 0, err
	}
	for ; errRead == nil && ctx.Err() == nil; row, errRead = in.Read() {
		if row, err = plan.Apply(row); err != nil {
			return 0, err
		}
		if err := out.Write(row); err != nil {
			return 0, withoutValues(err)
		}
	}
	if errRead != io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		return 0, withoutValues(errRead)
	}
	return out.Rows, withoutValues(out.Close())
}

func (p *recordUpdater) plan(schema *record.Schema, file *flow.FlowFile) (*recordpath.Plan, error) {
	updates := slices.Clone(p.updates)
	for i := range updates {
		if update := &updates[i]; p.byPath && update.Template != nil {
			source, err := update.Template.Evaluate(file)
			if update.Template = nil; err == nil {
				update.Value, err = recordpath.Compile(source)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", update.Name, err)
			}
		}
	}
	return recordpath.NewPlan(schema, updates, p.remove, file)
}

// valueInReason finds what readers and writers quote, and the number that a CSV reader is unsure of.
var valueInReason = regexp.MustCompile(`(?:column |field )?"(?:[^"\\]|\\.)*"?|\S*\d in column (?:"(?:[^"\\]|\\.)*")?`)

// withoutValues keeps the names of fields, and marks such as "," that hints give.
func withoutValues(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(valueInReason.ReplaceAllStringFunc(err.Error(), func(found string) string {
		if strings.HasPrefix(found, "column ") || strings.HasPrefix(found, "field ") || len(found) == 3 && strings.ContainsAny(found, ",.;|") {
			return found
		}
		if _, column, unquoted := strings.Cut(found, " in column "); unquoted && found[0] != '"' {
			return "a number in column " + column
		}
		return `"..."`
	}))
}
