package text

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func init() { specs = append(specs, replaceTextSpec) }

const (
	replaceError   = "replacetext.error"
	linesProperty  = "line_by_line_evaluation_mode"
	bufferProperty = "maximum_buffer_size"
)

var replaceTextSpec = flow.ProcessorSpec{
	Type:    "ReplaceText",
	Summary: "Replaces, or adds to, each line of the content or the whole of it.",
	Description: "A line includes its line break. What an expression gives is plain text, in a pattern and in a replacement alike. " +
		"It is not escaped for SQL or JSON.",
	Example: "search_value: '(\\d{4})-\\d{4}'\nreplacement_value: $1-XXXX",
	NiFi: flow.NiFi{Types: []string{"ReplaceText"}, Differences: []string{
		"A backslash or a dollar in an attribute's value is plain text, and a stray `$` in the replacement does not turn off its groups.",
		"A regular expression cannot have lookaround, backreferences or possessive quantifiers.",
		"Bytes that are not UTF-8 pass unchanged, and a character that another character set lacks fails the flowfile, where NiFi substitutes for both.",
		"The result is a child of the input, so it has another uuid.",
	}},
	Properties: []flow.Property{
		{
			Name: "replacement_strategy", Aliases: []string{"Replacement Strategy"}, Type: flow.Choice, Default: "regex_replace",
			Choices:     []string{"regex_replace", "literal_replace", "always_replace", "prepend", "append", "surround", "substitute_variables"},
			Description: "What to do. substitute_variables replaces each `${name}` in the content that names an attribute.",
		},
		{
			Name: "search_value", Aliases: []string{"Search Value", "Regular Expression"}, Expression: true, Default: "(?s)(^.*$)",
			Description: "The literal text or the regular expression to replace, which is read as Java's. The pattern `.*` means always_replace.",
		},
		{
			Name: "replacement_value", Aliases: []string{"Replacement Value"}, Expression: true, NiFiDefault: "$1",
			Description: "The new text. Under regex_replace, `$1` is a group, as is `${'$1'}` in an expression, and `\\$` is a dollar.",
		},
		{Name: "text_to_prepend", Aliases: []string{"Text to Prepend"}, Expression: true, Description: "Under surround, the text before."},
		{Name: "text_to_append", Aliases: []string{"Text to Append"}, Expression: true, Description: "Under surround, the text after."},
		{
			Name: "evaluation_mode", Aliases: []string{"Evaluation Mode"}, Type: flow.Choice, Choices: []string{"line_by_line", "entire_text"}, Default: "line_by_line",
			Description: "Whether it works on each line, or on the whole content.",
		},
		{
			Name: linesProperty, Aliases: []string{"Line-by-Line Evaluation Mode"}, Type: flow.Choice, Default: "all",
			Choices: []string{"all", "first_line", "last_line", "except_first_line", "except_last_line"}, Description: "The lines to work on.",
		},
		{
			Name: bufferProperty, Aliases: []string{"Maximum Buffer Size"}, Type: flow.Size, Default: "1MiB",
			Description: "The longest line, and the largest content that is searched whole. It is held in memory.",
		},
		{Name: "character_set", Aliases: []string{"Character Set"}, Default: "UTF-8", Description: "The encoding of the content, by its IANA name."},
	},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The new content, also if nothing matched."},
		{Name: failure, Role: flow.Failure, Description: "An input that passes maximum_buffer_size, or for which an expression fails."},
	},
	Attributes: []flow.Attribute{{Name: replaceError, Description: "Why an input went to failure."}},
	Check: func(config flow.Config) []flow.Finding {
		_, findings := newReplacer(config)
		return findings
	},
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		r, _ := newReplacer(config)
		return router{replaceError, r.route}, nil
	},
}

type replacer struct {
	config   flow.Config
	encoding encoding.Encoding
	// regex is nil under the other strategies.
	regex *regexReplacement
}

func newReplacer(config flow.Config) (r *replacer, findings []flow.Finding) {
	r = &replacer{config: config}
	switch r.encoding, _ = ianaindex.IANA.Encoding(config.Text("character_set")); r.encoding {
	case nil:
		findings = append(findings, flow.Finding{Property: "character_set", Message: "unknown character set; write one such as UTF-8, windows-1252 or UTF-16LE"})
	case unicode.UTF8:
		r.encoding = encoding.Nop // its decoder would replace the bytes that it cannot read
	}
	if config.Int(bufferProperty) == 0 {
		findings = append(findings, flow.Finding{Property: bufferProperty, Message: "must be more than zero"})
	}
	switch strategy := config.Text("replacement_strategy"); {
	case strategy == "literal_replace" && !config.IsSet("search_value"):
		findings = append(findings, flow.Finding{Property: "search_value", Message: "literal_replace needs the text to search for"})
	case strategy == "regex_replace" && config.Source("search_value") != ".*":
		var more []flow.Finding
		r.regex, more = compileRegexReplacement(config.Source("search_value"), config.Source("replacement_value"))
		findings = append(findings, more...)
	}
	return r, findings
}

// route writes a child, so that an input which fails halfway is unchanged.
func (r *replacer) route(session *flow.Session, input *flow.FlowFile) (*flow.FlowFile, string, error) {
	change, err := r.editFor(input)
	if err != nil {
		return nil, "", err
	}
	output, source := session.Create(input), session.Read(input)
	defer source.Close()
	content := session.Write(output)
	encoded := transform.NewWriter(content, r.encoding.NewEncoder())
	out := bufio.NewWriter(encoded)
	if in := r.encoding.NewDecoder().Reader(source); r.config.Text("evaluation_mode") == "entire_text" {
		err = r.whole(change, in, out)
	} else {
		err = r.lines(change, in, out)
	}
	if err == nil {
		err = cmp.Or(out.Flush(), encoded.Close(), content.Close())
	}
	if err != nil {
		session.Remove(output)
		return nil, "", err
	}
	output.Unset(recordio.CountAttribute)
	session.Remove(input)
	return output, "success", nil
}

// whole and lines leave the errors of out to its Flush.
func (r *replacer) whole(change edit, in io.Reader, out *bufio.Writer) (err error) {
	if change.search != nil {
		limit := r.config.Int(bufferProperty)
		text, err := io.ReadAll(io.LimitReader(in, limit+1))
		if int64(len(text)) > limit {
			return fmt.Errorf("the content is larger than %s (%d bytes); raise that, or set evaluation_mode: line_by_line", bufferProperty, limit)
		}
		return cmp.Or(err, change.search(out, text))
	}
	if _, _ = out.WriteString(change.before); !change.drops {
		_, err = io.Copy(out, in)
	}
	_, _ = out.WriteString(change.after)
	return err
}

func (r *replacer) lines(change edit, in io.Reader, out *bufio.Writer) error {
	limit, chosen, last := r.config.Int(bufferProperty), r.config.Text(linesProperty), false
	scanner := bufio.NewScanner(in)
	// The room beyond the limit is for the line break, and a look at what follows it.
	scanner.Buffer(nil, int(limit)+3)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := lineEnd(data)
		if last = end == len(data); last && !atEOF || end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	number := 1
	for ; scanner.Scan(); number++ {
		line := scanner.Bytes()
		switch first := number == 1; {
		case chosen == "first_line" && !first, chosen == "last_line" && !last, chosen == "except_first_line" && first, chosen == "except_last_line" && last:
			_, _ = out.Write(line)
		case change.search != nil:
			if err := change.search(out, line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		default:
			change.surround(out, line)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %s (%d bytes); raise that", number, bufferProperty, limit)
	}
	return scanner.Err()
}

// lineEnd is the length of the first line with its LF, CR or CRLF, or of all the data.
func lineEnd(data []byte) int {
	switch at := bytes.IndexAny(data, "\r\n"); {
	case at < 0:
		return len(data)
	case bytes.HasPrefix(data[at:], []byte("\r\n")):
		return at + 2
	default:
		return at + 1
	}
}
