package database

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

const differenceTypes = "Decimals, dates and times always keep their types and every digit, where NiFi by default makes text of them."

const differenceNames = "Only the Record form normalizes names. After the other, JSON and CSV have `zip code` where NiFi's have `zip_code`."

// resultFormat writes the result of a query into flowfiles.
type resultFormat struct {
	create func(*flow.FlowFile, io.Writer, *record.Schema) (record.Writer, error)
	// normalize makes Avro's names of the result's.
	normalize bool
}

func avroResults(codec string) resultFormat {
	return resultFormat{create: func(file *flow.FlowFile, out io.Writer, schema *record.Schema) (record.Writer, error) {
		file.Set("mime.type", avro.MimeType)
		return avro.NewWriter(out, schema, avro.WriterOptions{Codec: codec})
	}}
}

// recordResultProperties are those that recordResults reads. The prefix begins NiFi's old keys.
func recordResultProperties(prefix string) []flow.Property {
	return []flow.Property{
		recordio.WriterProperty(prefix + "record-writer"),
		{
			Name: "normalize_table_and_column_names", Aliases: []string{"Normalize Table/Column Names", prefix + "normalize"},
			Type: flow.Boolean, Default: "false",
			Description: "Whether to put `_` for all but ASCII letters and digits in a name, and before a leading digit.",
		},
	}
}

func recordResults(config flow.Config) resultFormat {
	return resultFormat{create: recordio.WriterOf(config).Create, normalize: config.Bool("normalize_table_and_column_names")}
}

// write gives a flowfile the next rows, up to most unless that is 0, and its record.count.
func (f resultFormat) write(session *flow.Session, file *flow.FlowFile, result *lookahead, most int64) (count int64, err error) {
	schema := result.rows.Schema()
	if f.normalize {
		if schema, err = normalized(schema); err != nil {
			return 0, refusal(err)
		}
	}
	content := &watchedWriter{ContentWriter: session.Write(file)}
	writer, err := f.create(file, content, schema)
	if err != nil {
		return 0, content.blame(err)
	}
	for ; !result.ended && (most == 0 || count < most); count++ {
		if err := writer.Write(result.row); err != nil {
			return 0, content.blame(err)
		}
		if err := result.advance(); err != nil {
			return 0, err
		}
	}
	if err := writer.Close(); err != nil {
		return 0, content.blame(err)
	}
	file.Set(recordio.CountAttribute, strconv.FormatInt(count, 10))
	return count, content.Close()
}

var notInAvroName = regexp.MustCompile(`[^A-Za-z0-9_]`)

func normalizedName(name string) string {
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		name = "_" + name
	}
	return notInAvroName.ReplaceAllString(name, "_")
}

func normalized(schema *record.Schema) (*record.Schema, error) {
	fields, was := slices.Clone(schema.Fields), map[string]string{}
	for i, field := range fields {
		name := normalizedName(field.Name)
		if other, taken := was[name]; taken {
			return nil, fmt.Errorf("columns %q and %q would both be named %s; give one an alias", other, field.Name, name)
		}
		fields[i].Name, was[name] = name, field.Name
	}
	return &record.Schema{Name: normalizedName(schema.Name), Fields: fields}, nil
}

// lookahead holds the next row, so that no empty part follows a full one.
type lookahead struct {
	rows  record.Reader
	row   record.Row
	ended bool
}

func (l *lookahead) advance() (err error) {
	l.row, err = l.rows.Read()
	// Not errors.Is: the error of a cut connection may wrap io.EOF.
	if l.ended = err == io.EOF; l.ended { //nolint:errorlint // see above
		return nil
	}
	return err
}

// watchedWriter tells a fault of the repository from a row that the format refuses.
type watchedWriter struct {
	*flow.ContentWriter
	err error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.ContentWriter.Write(p)
	w.err = errors.Join(w.err, err)
	return n, err
}

func (w *watchedWriter) blame(err error) error {
	if w.err != nil {
		return w.err
	}
	return refusal(err)
}
