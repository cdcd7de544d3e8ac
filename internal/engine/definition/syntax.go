package definition

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

// readText returns a file's text, decoded as its byte order mark says. The
// error does not repeat the path.
func readText(path string) (text string, err error) {
	defer func() {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
	}()
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(content) > maxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return string(content), err
}

// readLines fills d.lines, and reports whether the file is text.
func (d *decoder) readLines() bool {
	text, err := d.read(d.file)
	if err != nil {
		d.report(position{}, nil, false, err.Error())
		return false
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			column := utf8.RuneCountInString(line[:strings.IndexAny(line, "\x00\uFFFD")]) + 1
			d.report(position{i + 1, column}, nil, false, "this is not UTF-8 text; save the file as UTF-8")
			return false
		}
	}
	d.lines = lines
	return true
}

// parse returns the file's one document, or nil after reporting why not.
func (d *decoder) parse(hintIfEmpty string) *node {
	if !d.readLines() {
		return nil
	}
	var root *yaml.Node
	stream := yaml.NewDecoder(strings.NewReader(jsonAsYAML(strings.Join(d.lines, "\n"))))
	for {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			d.report(position{}, nil, false, "the file is empty; "+hintIfEmpty)
			return nil
		case errors.Is(err, io.EOF):
			return d.build(root)
		case err != nil:
			d.reportSyntax(err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			d.report(position{document.Line, document.Column}, nil, false, "a second YAML document starts here; keep one in a file")
			return nil
		default:
			root = &document
		}
	}
}

var jsonOnly = regexp.MustCompile(`\\\\|(?i)\\ud[89ab]..\\ud[c-f]..|[\x7f-\x9f\x{2028}\x{2029}]`)

// jsonAsYAML respells what YAML would refuse or change in a JSON string: surrogate
// pairs, some control characters and Unicode's line breaks.
func jsonAsYAML(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonOnly.ReplaceAllStringFunc(text, func(found string) string {
		var character string
		if found == `\\` || json.Unmarshal([]byte(`"`+found+`"`), &character) != nil {
			return found
		}
		return fmt.Sprintf(`\U%08x`, []rune(character)[0])
	})
}

const slashCommentHint = "// and /* start no comment here; remove the comment, or make it a description"

// syntaxHints explain an error by its message, a newline and a source line near it.
var syntaxHints = []struct {
	symptom *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`\n *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`\n(?: *|.*:)\x{a0}`), "use plain spaces, not no-break spaces"},
	{regexp.MustCompile("\n *```"), "remove the lines of ``` around the text"},
	{regexp.MustCompile(`\n(?:\s*|.*[,{["]\s+)/[/*]`), slashCommentHint},
	{regexp.MustCompile(`escape.*\n`), `inside double quotes write \\ for a backslash, or use single quotes`},
	{regexp.MustCompile(`\n[^"'#]*([#$]\{|: +[*@%` + "`])"), "put the value in quotes"},
	{regexp.MustCompile(`mapping values`), `check the indentation, and put a value that holds ": " in quotes`},
	{regexp.MustCompile(`expected key|expected '-'`), "check the indentation and the quotes"},
}

func (d *decoder) reportSyntax(err error) {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.report(position{}, nil, false, err.Error())
		return
	}
	at, message := position{failure.Mark.Line, failure.Mark.Column}, failure.Message
	if strings.HasPrefix(message, "unknown anchor") {
		// The name could be a password that starts with *.
		message = "this alias has no anchor before it"
	}
	if strings.HasPrefix(message, "exceeded max depth") {
		d.report(at, nil, false, fmt.Sprintf("the file nests more than %d levels deep", maxDepth))
		return
	}
	start := failure.ContextMark.Line
	if start > 0 && start != at.line {
		message += fmt.Sprintf(" (%s from line %d)", failure.ContextMsg, start)
	}
	for _, candidate := range syntaxHints {
		// YAML often notices a mistake only on the next line, or a stray first line later still.
		for _, line := range []int{at.line, start, at.line - 1, 1} {
			if line > 0 && line <= len(d.lines) && candidate.symptom.MatchString(message+"\n"+d.lines[line-1]) {
				d.report(at, nil, false, message+"; "+candidate.hint)
				return
			}
		}
	}
	d.report(at, nil, false, message)
}
