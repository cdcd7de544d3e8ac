// Package migrate builds the flow of levada migrate, and finds its repository.
package migrate

import (
	"embed"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/bucket"
	"github.com/levada-flow/levada/internal/definition"
	"github.com/levada-flow/levada/internal/plan"
	"github.com/levada-flow/levada/internal/redact"
)

// End is the source or the target.
type End struct {
	// URL may be env:NAME or @FILE.
	URL, CAFile, ServerName string
}

// Request is what a user asks for.
type Request struct {
	Source, Target End
	Values         plan.Values
}

//go:embed *.yaml
var flowFiles embed.FS

var flowTemplates = template.Must(template.New("").Funcs(template.FuncMap{"text": text, "quote": strconv.Quote}).ParseFS(flowFiles, "*.yaml"))

// text spells a string so that a flow file gives it back as it is.
func text(value string) string { return strconv.Quote(strings.ReplaceAll(value, "#{", "##{")) }

// Parameter declares the URL, or the variable that is to hold one with a password.
func (e End) Parameter(variable string) string {
	if redact.HasPassword(e.URL) {
		return fmt.Sprintf("{env: %s, secret: true}", variable)
	}
	return fmt.Sprintf("{default: %s, secret: true}", strconv.Quote(e.URL))
}

// Flow returns the flow as a file that holds no password. The error is a *plan.Refusal.
func (r Request) Flow() (string, error) {
	export := bucket.IsURL(r.Target.URL)
	settings, err := plan.ParseFor(r.Values, export)
	if err != nil {
		return "", err
	}
	// Pages are sized by an estimate, so only one that is far too large is worth splitting.
	large := fmt.Sprintf("fileSize:gt(%d)", 2*settings.ChunkBytes)
	if settings.ChunkRows > 0 {
		large += fmt.Sprintf(":or(${record.count:gt(%d)})", settings.ChunkRows)
	}
	name := "flow.yaml"
	if export {
		// Splitting no rows would leave an empty table without its file.
		name, large = "export.yaml", large+":and(${record.count:gt(0)})"
	}
	var file strings.Builder
	err = flowTemplates.ExecuteTemplate(&file, name, map[string]any{
		"Source": r.Source, "Target": r.Target, "Settings": settings, "Properties": r.properties(), "Large": text("${" + large + "}"),
		// One more cuts pages, and a target also builds indexes meanwhile.
		"Readers": settings.Workers + 1, "Writers": 2*settings.Workers + 1,
		"Backlog": 8 * settings.Workers, "QueueBytes": 2 * settings.ChunkBytes,
	})
	return file.String(), err
}

// properties are the lines of the Migration service for what the user wrote.
func (r Request) properties() (lines []string) {
	for _, option := range plan.Options() {
		var texts []string
		for _, value := range r.Values[option.Name] {
			texts = append(texts, text(value))
		}
		switch name := strings.ReplaceAll(option.Name, "-", "_"); {
		case len(texts) == 0 || option.Name == "max-rate":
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
	urls := map[string]string{"source": r.Source.URL, "target": r.Target.URL}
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
