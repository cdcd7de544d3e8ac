package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

// selectionProperties say which files GetFile and ListFile see.
var selectionProperties = []flow.Property{
	{
		Name: "input_directory", Aliases: []string{"Input Directory"}, Required: true, Expression: true, Subject: true,
		Description: "The directory to look in. An expression is evaluated at each firing, and sees no attributes.",
	},
	{
		Name: "file_filter", Aliases: []string{"File Filter"}, Default: `[^\.].*`,
		Description: "A regular expression that a file's whole name must match.",
	},
	{
		Name: "path_filter", Aliases: []string{"Path Filter"},
		Description: "A regular expression that a file's whole subdirectory, such as 2024/05, must match. It applies only with recurse_subdirectories.",
	},
	{
		Name: "recurse_subdirectories", Aliases: []string{"Recurse Subdirectories"}, Type: flow.Boolean, Default: "true",
		Description: "Also looks in the directories below.",
	},
	{
		Name: "ignore_hidden_files", Aliases: []string{"Ignore Hidden Files"}, Type: flow.Boolean, Default: "true",
		Description: "Leaves out files and directories whose names begin with a dot.",
	},
	{
		Name: "minimum_file_age", Aliases: []string{"Minimum File Age"}, Type: flow.Duration, Default: "0s",
		Description: "Leaves a file that was modified more recently for a later firing.",
	},
	{Name: "maximum_file_age", Aliases: []string{"Maximum File Age"}, Type: flow.Duration, Description: "Leaves out a file that was modified longer ago."},
	{Name: "minimum_file_size", Aliases: []string{"Minimum File Size"}, Type: flow.Size, Default: "0B", Description: "Leaves out smaller files."},
	{Name: "maximum_file_size", Aliases: []string{"Maximum File Size"}, Type: flow.Size, Description: "Leaves out larger files."},
}

var selectionDifferences = []string{
	"Symbolic links below the input directory are not followed.",
	"ignore_hidden_files leaves out hidden directories too.",
}

func checkSelection(config flow.Config) (findings []flow.Finding) {
	for _, property := range []string{"file_filter", "path_filter"} {
		if _, err := expression.CompilePattern(config.Text(property)); err != nil {
			findings = append(findings, flow.Finding{Property: property, Message: err.Error() + `; a filter is a regular expression, such as .*\.csv`})
		}
	}
	for _, measure := range []string{"_file_age", "_file_size"} {
		if config.IsSet("maximum"+measure) && config.Int("maximum"+measure) < config.Int("minimum"+measure) {
			findings = append(findings, flow.Finding{Property: "maximum" + measure, Message: "it is below minimum" + measure + ", so no file would pass"})
		}
	}
	return findings
}

type selection struct {
	config flow.Config
	fence  *localfile.Fence
	// paths is nil if any will do.
	names, paths *expression.Pattern
}

func newSelection(config flow.Config) (*selection, error) {
	s := &selection{config: config}
	var errFence, errNames, errPaths error
	s.fence, errFence = fenceOf(config, "input_directory", "")
	s.names, errNames = compileFilter(config.Text("file_filter"))
	if config.IsSet("path_filter") && config.Bool("recurse_subdirectories") {
		s.paths, errPaths = compileFilter(config.Text("path_filter"))
	}
	return s, cmp.Or(errFence, errNames, errPaths)
}

// compileFilter lets a dot match a line break too, which a file's name may have.
func compileFilter(pattern string) (*expression.Pattern, error) {
	return expression.CompilePattern("(?s)" + pattern)
}

func (s *selection) directory() (string, error) {
	config, err := s.config.For(nil)
	if err != nil {
		return "", flow.Fatal(err)
	}
	return config.Text("input_directory"), nil
}

// scan opens the directory, to go on after a path that may be empty.
func (s *selection) scan(directory, after string) (*scan, error) {
	top, err := s.fence.Dir(directory, false)
	if errors.Is(err, localfile.ErrRepository) {
		return nil, flow.Fatal(fmt.Errorf("input_directory %q: %w", directory, err))
	} else if err != nil {
		return nil, fmt.Errorf("input_directory: %w", err)
	}
	enter := func(name string) bool { return s.config.Bool("recurse_subdirectories") && !s.hides(name) }
	return &scan{selection: s, walk: localfile.NewWalk(top, after, enter)}, nil
}

func (s *selection) hides(name string) bool {
	return s.config.Bool("ignore_hidden_files") && strings.HasPrefix(name, ".")
}

func (s *selection) admitsName(entry localfile.Entry) bool {
	directory, name := path.Split(entry.Path)
	return !s.hides(name) && s.names.MatchWhole(name) && (s.paths == nil || s.paths.MatchWhole(strings.TrimSuffix(directory, "/")))
}

// within does not hold a negative age against a file: its server's clock may be ahead.
func (s *selection) within(measure string, value int64) bool {
	return max(value, 0) >= s.config.Int("minimum"+measure) && (!s.config.IsSet("maximum"+measure) || value <= s.config.Int("maximum"+measure))
}

// scan is one pass over the files that a selection admits.
type scan struct {
	*selection
	walk *localfile.Walk
	// irregular counts what had a fitting name but was no file.
	irregular tally
	// ahead is true from the start of a trigger until its commit, and so after a rollback.
	ahead bool
}

// next returns io.EOF at the end.
func (s *scan) next() (localfile.Entry, error) {
	for {
		entry, err := s.walk.Next()
		switch {
		case err != nil:
			return entry, err
		case !s.admitsName(entry):
		case !entry.Info.Mode().IsRegular():
			s.irregular.add(entry.Path)
		case s.within("_file_size", entry.Info.Size()) && s.within("_file_age", int64(time.Since(entry.Info.ModTime()))):
			return entry, nil
		}
	}
}

// follow ties the scan's place to the session's fate.
func (s *scan) follow(session *flow.Session) {
	s.ahead = true
	session.OnCommit(func() { s.ahead = false })
}

// close may be called on nil.
func (s *scan) close() {
	if s != nil {
		s.walk.Close()
	}
}

func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // an error that wraps EOF is a fault

// tally counts paths that get one log line between them.
type tally struct {
	count int
	first string
}

func (t *tally) add(path string) {
	t.count, t.first = t.count+1, cmp.Or(t.first, path)
}

// warn says nothing if the last firing found the same.
func (t tally) warn(log *slog.Logger, last *tally, message string) {
	if t.count > 0 && t != *last {
		log.Warn(message, "count", t.count, "first", t.first)
	}
	*last = t
}

const irregularWarning = "left out links, pipes or devices"
