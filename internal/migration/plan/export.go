package plan

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// formats are those of an export. The first is the default, and each is its files' extension.
var formats = []string{"parquet", "avro", "csv", "jsonl"}

// notForBuckets has the reason for each option that an export refuses.
var notForBuckets = map[string]string{
	"on-existing": "an export goes to a prefix that holds nothing else",
	"on-restart":  "an export always resumes, and --reload starts a table again",
	"schema-only": "a bucket has no tables to make; for files with no rows, use --where '*=1=0'",
	"data-only":   "a bucket has no tables to make",
	"max-rejects": "an export sets whole chunks aside, and has no manifest while there are any",
	"incremental": "an export is one whole snapshot; give each a prefix of its own, and choose its rows with --where",
	"watermark":   "an export is one whole snapshot; choose its rows with --where",
	"look-back":   "an export is one whole snapshot; choose its rows with --where",
}

// For leaves out what is only for the other kind of target, for a command that names both kinds.
func (v Values) For(bucket bool) Values {
	own := maps.Clone(v)
	maps.DeleteFunc(own, func(name string, _ []string) bool {
		return bucket && notForBuckets[name] != "" && name != "incremental" && name != "schema-only" || !bucket && name == "format"
	})
	return own
}

// ParseFor is ParseSettings for a target that is a bucket, or else a database.
func ParseFor(values Values, bucket bool) (Settings, error) {
	var faults []string
	for _, option := range Options() {
		given := slices.ContainsFunc(values[option.Name], func(text string) bool { return option.Form != Switch || text != "false" })
		if why := notForBuckets[option.Name]; given && bucket && why != "" {
			faults = append(faults, fmt.Sprintf("--%s is not for a bucket: %s", option.Name, why))
		}
	}
	if len(faults) > 0 {
		return Settings{}, &Refusal{faults}
	}
	s, err := ParseSettings(values)
	if err != nil {
		return s, err
	}
	switch {
	case !bucket && s.Format != "":
		return s, &Refusal{[]string{"--format is for an export, whose target is s3://, gs://, azblob:// or file://"}}
	case !bucket:
		return s, nil
	case s.Format == "":
		s.Format = formats[0]
	}
	if slices.ContainsFunc(s.types, func(t setting) bool { return s.Format != "parquet" || !strings.EqualFold(t.text, "text") }) {
		return s, &Refusal{[]string{"--type: in an export it can only be TABLE.COLUMN=text, and only Parquet needs it; to convert a column, use --query"}}
	}
	for _, r := range s.rules {
		if slices.Contains([]string{"tinyint1", "nul", "empty", "long-text"}, r.rule.Name) {
			return s, &Refusal{[]string{"--rule " + r.rule.String() + " is not for a bucket: files hold such values as they are; to change them, use --query"}}
		}
	}
	if s.Follow {
		return s.AsHistory()
	}
	return s, nil
}

// topLevel stands for the schema whose tables' directories have no schema in their names.
const topLevel = "."

// MakeExport is Make for files in a bucket, where each table is a directory.
func MakeExport(ctx context.Context, settings Settings, source dialect.Database) (*Plan, error) {
	server := schema.Server{Engine: "files", Product: settings.Format + " files", DefaultSchema: topLevel}
	p, err := Make(ctx, settings, source, Target{Designer: files{}, Server: server})
	if err != nil {
		return nil, err
	}
	for _, t := range p.Tables {
		// Nobody expects triggers or constraints of a file.
		t.Notes = slices.DeleteFunc(t.Notes, func(note schema.Note) bool {
			return note.Kind == schema.NotCarried || note.Kind == schema.Changed && strings.Contains(note.Subject, "column ") && note.Fix == ""
		})
		var types []string
		for _, pair := range t.Pairs {
			types = append(types, spelling.Name(pair.From.Name)+" "+pair.From.Type.SQL)
		}
		delete(t.Shape, "target table")
		t.Shape["directory"], t.Shape["definition"] = t.Directory(), abridged(strings.Join(types, ", "))
	}
	return p, nil
}

// Directory is the table's in an export. No two differ only in letter case.
func (t *Table) Directory() string {
	if t.Wanted.Name.Schema == topLevel {
		return t.Wanted.Name.Name
	}
	return t.Wanted.Name.String()
}

// files is the Designer of an export, which has names and no DDL. Planning calls only these methods.
type files struct{ dialect.Designer }

func (files) Naming(schema.Server) dialect.Naming {
	isDirectory := func(kind dialect.NameKind) bool { return kind == dialect.SchemaName || kind == dialect.TableName }
	return dialect.Naming{
		Schemas: true,
		Fit: func(kind dialect.NameKind, name string, spare int) string {
			if !isDirectory(kind) {
				return name
			}
			return fitDirectory(name, spare)
		},
		Key: func(kind dialect.NameKind, name string) string {
			if !isDirectory(kind) {
				return name
			}
			return strings.ToLower(strings.ToUpper(name))
		},
		Space: func(kind dialect.NameKind) (string, bool) { return fmt.Sprint(kind), !isDirectory(kind) },
	}
}

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)$`)

// fitDirectory keeps what no file system, glob or query engine takes for something else.
func fitDirectory(name string, spare int) string {
	const mostBytes = 100
	if windowsDevice.MatchString(name) && spare == 0 {
		return ""
	}
	var fit []byte
	for _, r := range name {
		if r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = '_'
		}
		if len(fit)+utf8.RuneLen(r)+spare > mostBytes {
			break
		}
		fit = utf8.AppendRune(fit, r)
	}
	return string(fit)
}

func (files) Design(wanted *schema.Catalogue, _ schema.Server) *dialect.Design {
	design := &dialect.Design{Tables: make([]dialect.TableDesign, len(wanted.Tables))}
	for i, table := range wanted.Tables {
		for place := range table.Indexes { // a file needs no index
			design.Tables[i].Unique = append(design.Tables[i].Unique, place)
		}
		for _, column := range table.Columns {
			// A file holds the values that a server would compute.
			column.Generated, column.Stamped = false, false
			design.Tables[i].Columns = append(design.Tables[i].Columns, column.Column)
		}
	}
	return design
}
