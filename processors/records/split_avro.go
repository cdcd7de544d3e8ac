package records

import (
	"context"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, splitAvroSpec) }

const (
	defaultSplitRows = 10_000
	splitError       = "splitavro.error"
)

var splitAvroSpec = flow.ProcessorSpec{
	Type:    "SplitAvro",
	Summary: "Cuts an Avro file into smaller ones, without decoding its values or copying its blocks.",
	Description: "It first counts the splits, so a file that is cut short gives none. Then it emits them as the queue has room, " +
		"and resumes in mid-file after a restart. A file is finished under the settings that it began with.",
	Example: "output_size: 10000",
	NiFi: flow.NiFi{
		Types: []string{"SplitAvro"},
		Differences: []string{
			"A split has 10000 rows unless output_size says otherwise; NiFi's default is 1.",
			"Splits go out as the queue has room, not all at once.",
		},
	},
	Properties: []flow.Property{
		{
			Name: "output_size", Aliases: []string{"Output Size"}, Type: flow.Integer, NiFiDefault: "1",
			Description: "The rows in each split but the last. With no output_bytes, the default is 10000.",
		},
		{
			Name: "output_bytes", Type: flow.Size,
			Description: "The size that a split stays within, unless it has a single row. With output_size, both limits hold.",
		},
		{
			Name: "output_strategy", Aliases: []string{"Output Strategy"}, Type: flow.Choice,
			Choices: []string{"datafile", "bare_record"}, Default: "datafile",
			Description: "A datafile keeps the schema and the codec. A bare record is only the rows' encoding, which PutDatabaseRecord cannot load.",
		},
		{
			Name: "transfer_metadata", Aliases: []string{"Transfer Metadata"}, Type: flow.Boolean, Default: "true",
			Description: "Whether the header's own entries go into each datafile, or into each bare record's attributes.",
		},
		{
			Name: "split_strategy", Aliases: []string{"Split Strategy"}, Type: flow.Choice,
			Choices: []string{"record"}, Default: "record", Description: "Accepted from NiFi, with no effect.",
		},
	},
	Relationships: splitRelationships("split", "An input that is not Avro, is damaged, or has other rows than record.count says."),
	Attributes:    splitAttributes(splitError),
	Check:         checkSplitAvro,
	Portable:      loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		options := avro.SplitOptions{
			Rows: config.Int("output_size"), Bytes: config.Int("output_bytes"),
			Bare: config.Text("output_strategy") == "bare_record", Metadata: config.Bool("transfer_metadata"),
		}
		if options.Rows == 0 && options.Bytes == 0 {
			options.Rows = defaultSplitRows
		}
		return &splitAvro{config: config, options: options, slice: trigger.Time}, nil
	},
}

func checkSplitAvro(config flow.Config) (findings []flow.Finding) {
	for _, name := range []string{"output_size", "output_bytes"} {
		if config.IsSet(name) && config.Int(name) == 0 {
			findings = append(findings, flow.Finding{Property: name, Message: "a split cannot be empty; give at least 1, or leave " + name + " out"})
		}
	}
	return findings
}

type splitAvro struct {
	config  flow.Config
	options avro.SplitOptions
	// slice is how long a trigger works before it commits.
	slice time.Duration
	noted sync.Once
}

func (p *splitAvro) Trigger(_ context.Context, session *flow.Session) error {
	return splitEach(session, p.slice, splitError, func(s *splitInput[avro.SplitOptions]) (bool, error) {
		if !s.begun() {
			s.Options = p.options
		}
		p.noteOldOptions(s.Options)
		return (&splitting{splitInput: s}).advance()
	})
}

func (p *splitAvro) noteOldOptions(began avro.SplitOptions) {
	if began != p.options {
		p.noted.Do(func() {
			p.config.Log().Info("a file in progress is finished under the settings that it began with",
				"output_size", began.Rows, "output_bytes", began.Bytes)
		})
	}
}
