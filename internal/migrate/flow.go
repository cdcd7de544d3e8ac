// Package migrate builds the flow of levada migrate, and finds its repository.
package migrate

import (
	"cmp"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/internal/text/redact"
)

// End is the source or the target.
type End struct {
	// URL may be env:NAME or @FILE.
	URL, CAFile, ServerName string
	// Number is 0 for the one target of a plain migration, and otherwise that of migration.Setup.
	Number int
	// History says that the target keeps every change as a row.
	History bool
	// Values, unless they are nil, take the place of the request's for this target.
	Values plan.Values
}

// Request is what a user asks for.
type Request struct {
	Source  End
	Targets []End
	Values  plan.Values
	// Balanced offers the pages to workers.
	Balanced bool
}

//go:embed *.yaml
var flowFiles embed.FS

var flowTemplates = template.Must(template.New("").Funcs(template.FuncMap{"text": text, "quote": strconv.Quote, "variable": Variable, "about": about}).ParseFS(flowFiles, "*.yaml"))

// about gives a template the whole flow's facts, for one target.
func about(facts map[string]any, target branch) map[string]any {
	facts = maps.Clone(facts)
	facts["Target"] = target
	return facts
}

// text spells a string so that a flow file gives it back as it is.
func text(value string) string { return strconv.Quote(strings.ReplaceAll(value, "#{", "##{")) }

// Parameter declares the URL, or the variable that is to hold one with a password.
func (e End) Parameter(variable string) string {
	if redact.HasPassword(e.URL) {
		return fmt.Sprintf("{env: %s, secret: true}", variable)
	}
	return fmt.Sprintf("{default: %s, secret: true}", strconv.Quote(e.URL))
}

// branch is a target as the templates see it.
type branch struct {
	End
	// Suffix ends the names of its own parts, and Y is the row of its processors.
	Suffix     string
	Y          int
	Export     bool
	Settings   plan.Settings
	Properties []string
}

// Suffix ends the names of a target's services and processors.
func Suffix(number int) string {
	if number <= 1 {
		return ""
	}
	return strconv.Itoa(number)
}

// Variable is to hold the URL of a target in a printed flow.
func Variable(number int) string { return "TARGET" + Suffix(number) + "_URL" }

// Row gives the place on the canvas of a row of the target's processors.
func (b branch) Row(row int) int { return b.Y + 230*row }

func (r Request) valuesFor(target End) plan.Values {
	if target.Values != nil {
		return target.Values
	}
	if export := bucket.IsURL(target.URL); slices.ContainsFunc(r.Targets, func(other End) bool { return bucket.IsURL(other.URL) != export }) {
		return r.Values.For(export)
	}
	return r.Values
}

// Settings returns those of each target. The error is a *plan.Refusal.
func (r Request) Settings() (all []plan.Settings, err error) {
	for _, target := range r.Targets {
		settings, err := plan.ParseFor(r.valuesFor(target), bucket.IsURL(target.URL))
		if err == nil && target.History {
			settings, err = settings.AsHistory()
		}
		if err != nil {
			return nil, err
		}
		all = append(all, settings)
	}
	return all, nil
}

// Flow returns the flow as a file that holds no password. The error is a *plan.Refusal.
func (r Request) Flow() (string, error) {
	all, err := r.Settings()
	if err != nil {
		return "", err
	}
	var branches []branch
	exports := false
	for i, target := range r.Targets {
		b := branch{target, Suffix(target.Number), 690 + 460*i, bucket.IsURL(target.URL), all[i], propertiesOf(r.valuesFor(target))}
		branches, exports = append(branches, b), exports || b.Export
	}
	first := branches[0]
	settings := first.Settings
	// Pages are sized by an estimate, so only one that is far too large is worth splitting.
	large := fmt.Sprintf("fileSize:gt(%d)", 2*settings.ChunkBytes)
	if settings.ChunkRows > 0 {
		large += fmt.Sprintf(":or(${record.count:gt(%d)})", settings.ChunkRows)
	}
	name := "flow.yaml"
	if exports {
		// Splitting no rows would leave an empty table without its file.
		name, large = "export.yaml", large+":and(${record.count:gt(0)})"
	}
	if first.Number > 0 {
		name, settings.Compression = "group.yaml", cmp.Or(settings.Compression, defaultCompression)
	}
	var file strings.Builder
	err = flowTemplates.ExecuteTemplate(&file, name, map[string]any{
		"Source": r.Source, "Target": first, "Targets": branches, "Exports": exports, "Capture": r.capture(),
		"Balanced": r.Balanced, "Settings": settings, "Large": text("${" + large + "}"),
		// One more cuts pages, and a target also builds indexes meanwhile.
		"Readers": settings.Workers + 1, "Writers": 2*settings.Workers + 1,
		"Backlog": 8 * settings.Workers, "QueueBytes": 2 * settings.ChunkBytes,
	})
	return file.String(), err
}

// defaultCompression is for a flow in which much may wait. docs/performance.md has the figures.
const defaultCompression = "snappy"

// capture is the type of processor for the source's log. The plan refuses a source that has none.
func (r Request) capture() string {
	if url, err := open.Resolve(r.Source.URL); err == nil {
		if scheme, _, _ := strings.Cut(strings.ToLower(url), ":"); scheme == "mysql" || scheme == "mariadb" {
			return "CaptureChangeMySQL"
		}
	}
	return "CaptureChangePostgreSQL"
}

// propertiesOf gives the lines of the Migration service for what the user wrote.
func propertiesOf(values plan.Values) (lines []string) {
	for _, option := range plan.Options() {
		var texts []string
		for _, value := range values[option.Name] {
			texts = append(texts, text(value))
		}
		switch name := strings.ReplaceAll(option.Name, "-", "_"); {
		case len(texts) == 0 || option.OfFlow:
		case option.Form == plan.Repeated:
			lines = append(lines, fmt.Sprintf("%s: [%s]", name, strings.Join(texts, ", ")))
		default:
			lines = append(lines, name+": "+texts[len(texts)-1])
		}
	}
	return lines
}

// Definition is that very file, loaded.
func (r Request) Definition(registry flow.Registry) (*flow.Definition, error) {
	file, err := r.Flow()
	if err != nil {
		return nil, err
	}
	urls := map[string]string{"source": r.Source.URL}
	for _, target := range r.Targets {
		urls["target"+Suffix(target.Number)] = target.URL
	}
	loaded, diagnostics := definition.Parse("the flow of levada migrate", file, definition.Options{Registry: registry, Parameters: urls})
	if loaded != nil {
		return loaded, nil
	}
	refusal := &plan.Refusal{}
	for _, diagnostic := range diagnostics {
		refusal.Reasons = append(refusal.Reasons, diagnostic.Message)
	}
	return nil, refusal
}
