package records

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, mergeRecordSpec) }

const (
	mergeError = "mergerecord.error"

	minRecords = "minimum_number_of_records"
	maxRecords = "maximum_number_of_records"
	minBinSize = "minimum_bin_size"
	maxBinSize = "maximum_bin_size"
	maxBinAge  = "max_bin_age"
	maxBins    = "maximum_number_of_bins"
)

var mergeRecordSpec = flow.ProcessorSpec{
	Type:    "MergeRecord",
	Summary: "Joins the rows of many flowfiles into one, by size or as the fragments of one file.",
	Description: "Inputs wait on disk, in bins, and are never cut. A bin is merged when it has both minimums and either " +
		"a maximum or no more input, when it is too old, or when nothing more can come.",
	Example: "record_reader: avro\nrecord_writer: parquet_out\nminimum_number_of_records: 100000\nmaximum_number_of_records: 1000000\nmax_bin_age: 5m",
	NiFi: flow.NiFi{
		Types: []string{"MergeRecord"},
		Differences: []string{
			"Inputs leave their queue for one of bins, so they do not count towards its backpressure.",
			"In a flow with an end, a bin that can no longer fill is merged at once, and an incomplete set of fragments fails.",
			"The size of a bin is that of its inputs, not of the merged content.",
			"Fragments are merged in the order of fragment.index, and fail if an index is repeated or skipped, or their columns differ.",
			"The values of merge.completion.reason are worded differently.",
		},
	},
	Serial: true,
	Properties: []flow.Property{
		recordio.ReaderProperty(), recordio.WriterProperty(),
		{
			Name: "merge_strategy", Aliases: []string{"Merge Strategy"}, Type: flow.Choice, Default: "bin_packing",
			Choices: []string{"bin_packing", "defragment"}, ChoiceAliases: map[string]string{"Bin-Packing Algorithm": "bin_packing"},
			Description: "Bin packing joins inputs that have the same schema. Defragment joins the fragment.count inputs " +
				"that have the same fragment.identifier, whatever the minimums and maximums of records and size.",
		},
		{
			Name: "correlation_attribute_name", Aliases: []string{"Correlation Attribute Name"},
			Description: "With bin packing, only inputs with the same value of this attribute are joined.",
		},
		{
			Name: "attribute_strategy", Aliases: []string{"Attribute Strategy"}, Type: flow.Choice, Default: "keep_only_common_attributes",
			Choices:     []string{"keep_only_common_attributes", "keep_all_unique_attributes"},
			Description: "The result has the attributes that all inputs have with one value, or also those that only some have with one value.",
		},
		{
			Name: minRecords, Aliases: []string{"Minimum Number of Records", "min-records"}, Type: flow.Integer, Default: "1",
			Description: "A bin waits for this many rows.",
		},
		{
			Name: maxRecords, Aliases: []string{"Maximum Number of Records", "max-records"}, Type: flow.Integer, Default: "1000",
			Description: "A bin is full at this many rows. Its last input may take it beyond.",
		},
		{
			Name: minBinSize, Aliases: []string{"Minimum Bin Size", "min-bin-size"}, Type: flow.Size, Default: "0B",
			Description: "A bin waits for this much content.",
		},
		{
			Name: maxBinSize, Aliases: []string{"Maximum Bin Size", "max-bin-size"}, Type: flow.Size,
			Description: "A bin is full at this much content. Its last input may take it beyond.",
		},
		{
			Name: maxBinAge, Aliases: []string{"Max Bin Age", "max-bin-age"}, Type: flow.Duration,
			Description: "The longest that a bin waits. Without it, a bin in a flow with no end can wait for ever.",
		},
		{
			Name: maxBins, Aliases: []string{"Maximum Number of Bins", "max.bin.count"}, Type: flow.Integer, Default: "10",
			Description: "With one bin more than this, the oldest stops waiting.",
		},
	},
	Relationships: []flow.Relationship{
		{Name: "merged", Description: "The rows of a bin."},
		{Name: "original", Description: "The inputs that were merged."},
		{Name: "failure", Role: flow.Failure, Description: "An input that cannot be read, or all of a bin that is incomplete or cannot be written."},
	},
	Attributes: []flow.Attribute{
		{Name: "record.count", Description: "The number of rows. On input, a count that the content does not match is a failure."},
		{Name: "mime.type", Description: "The media type of the result."},
		{Name: "merge.count", Description: "The number of inputs."},
		{Name: "merge.bin.age", Description: "The milliseconds from the first input to the merge."},
		{Name: "merge.completion.reason", Description: "full, full enough, max_bin_age, maximum_number_of_bins or end of input."},
		{Name: "merge.uuid", Description: "On an original, the uuid of the merged flowfile."},
		{Name: mergeError, Description: "Why an input went to failure."},
	},
	Check: checkMergeRecord,
	Due:   binDue,
	New: func(config flow.Config) (flow.Processor, error) {
		return &mergeRecord{config: config, reader: recordio.ReaderOf(config), writer: recordio.WriterOf(config)}, nil
	},
}

func defragments(config flow.Config) bool { return config.Text("merge_strategy") == "defragment" }

func checkMergeRecord(config flow.Config) (findings []flow.Finding) {
	if config.Int(maxBins) == 0 {
		findings = append(findings, flow.Finding{Property: maxBins, Message: "give at least 1"})
	}
	switch {
	case defragments(config):
	case config.Int(maxRecords) < max(config.Int(minRecords), 1):
		findings = append(findings, flow.Finding{Property: maxRecords, Message: fmt.Sprintf(
			"%s is %d; give at least %s, and at least 1", maxRecords, config.Int(maxRecords), minRecords)})
	case config.IsSet(maxBinSize) && config.Int(maxBinSize) < config.Int(minBinSize):
		findings = append(findings, flow.Finding{Property: maxBinSize, Message: "give at least " + minBinSize})
	}
	return findings
}

// whyDue says why a bin has waited enough, or is empty.
func whyDue(config flow.Config, bin flow.Bin) string {
	enough := !defragments(config) && bin.Rows >= config.Int(minRecords) && bin.Size >= config.Int(minBinSize)
	switch {
	case bin.Expected > 0 && bin.Count >= bin.Expected,
		enough && (bin.Rows >= config.Int(maxRecords) || config.IsSet(maxBinSize) && bin.Size >= config.Int(maxBinSize)):
		return "full"
	case enough && bin.Quiet:
		return "full enough"
	case int64(bin.Newer) >= config.Int(maxBins):
		return maxBins
	case config.IsSet(maxBinAge) && time.Since(bin.Opened) >= config.Duration(maxBinAge):
		return maxBinAge
	}
	return ""
}

func binDue(config flow.Config, bin flow.Bin) time.Time {
	switch {
	case whyDue(config, bin) != "":
		return time.Unix(0, 0) // past, even if the clock was set back
	case config.IsSet(maxBinAge):
		return bin.Opened.Add(config.Duration(maxBinAge))
	}
	return time.Time{}
}

type mergeRecord struct {
	config flow.Config
	reader recordio.ReaderService
	writer recordio.WriterService
}

func (p *mergeRecord) Trigger(_ context.Context, session *flow.Session) error {
	deadline := time.Now().Add(trigger.Time)
	for input := session.Get(); input != nil; input = session.Get() {
		input.Unset(mergeError)
		if place, err := p.place(session, input); err == nil {
			session.Gather(input, place)
		} else {
			input.Set(mergeError, briefReason(err))
			session.Transfer(input, "failure")
		}
		if time.Now().After(deadline) {
			break
		}
	}
	return nil
}

// place reads the whole of an input for bin packing, so that a bad one fails alone.
func (p *mergeRecord) place(session *flow.Session, input *flow.FlowFile) (flow.Place, error) {
	if defragments(p.config) {
		return placeOfFragment(input)
	}
	in, err := recordio.Read(p.reader, session, input)
	if err != nil {
		return flow.Place{}, err
	}
	defer in.Close()
	place := flow.Place{Bin: "schema " + schemaDigest(in.Schema())}
	if value, found := input.Attribute(p.config.Text("correlation_attribute_name")); found {
		place.Bin += " " + value
	}
	place.Rows, err = copyRows(discardRows{}, in, allRows)
	return place, err
}

// placeOfFragment leaves Expected 0 and Rank -1 where the fragment does not state them.
func placeOfFragment(file *flow.FlowFile) (flow.Place, error) {
	identifier, _ := file.Attribute("fragment.identifier")
	if identifier == "" {
		return flow.Place{}, errors.New("it has no fragment.identifier, so it is no fragment; merge it with merge_strategy bin_packing")
	}
	number := func(name string, least int64) (int64, error) {
		text, found := file.Attribute(name)
		if !found {
			return least - 1, nil
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least {
			return 0, fmt.Errorf("the attribute %s is %.40q, which is not a whole number from %d up", name, text, least)
		}
		return n, nil
	}
	count, badCount := number("fragment.count", 1)
	index, badIndex := number("fragment.index", 0)
	return flow.Place{Bin: "fragments " + identifier, Rank: index, Expected: count}, errors.Join(badCount, badIndex)
}
