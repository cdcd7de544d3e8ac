package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/nifi"
	"github.com/levada-flow/levada/internal/text/spelling"
)

const (
	importReportWidth = 100
	// importReportNames is how many places one finding names.
	importReportNames = 12
)

// importReport puts what a person must act on last, where a terminal leaves it in sight.
type importReport struct{ strings.Builder }

func describeImport(report *nifi.Report, output string) string {
	var r importReport
	r.paragraph("", "", fmt.Sprintf("Read %q, %s.", report.Name, report.Source))
	r.counts(report)
	r.differences(report.Differences)
	r.findings("Different in this flow", report.Notes)
	r.findings("Left out", report.LeftOut)
	if len(report.Parameters) > 0 {
		r.WriteString("\nParameters to fill in, by --param or by these environment variables\n")
		var rows [][]string
		for _, p := range report.Parameters {
			rows = append(rows, []string{p.Name, p.Env, map[bool]string{true: "secret"}[p.Secret]})
		}
		for i, line := range align("lll", rows) {
			r.WriteString("  " + line + "\n")
			if description := report.Parameters[i].Description; description != "" {
				r.paragraph("      ", "      ", description)
			}
		}
	}
	r.findings("Unsupported", report.Unsupported)
	r.WriteString("\n")
	verdict := "Wrote " + output + "."
	if output == "" {
		verdict = "Save the flow as flow.yaml."
	}
	switch {
	case len(report.Unsupported) > 0:
		verdict += ` It cannot run yet: deal with each "unsupported" in it, and remove that key. To list them:`
	case len(report.Parameters) > 0:
		verdict += " It is valid. With its parameters filled in:"
	default:
		verdict += " It is valid. To run it:"
	}
	r.paragraph("", "", verdict)
	r.WriteString("  " + commandAfterImport(report, output) + "\n")
	return r.String()
}

func commandAfterImport(report *nifi.Report, output string) string {
	path := spelling.ShellWord(cmp.Or(output, "flow.yaml"))
	if len(report.Unsupported) > 0 {
		return "levada validate " + path
	}
	return "levada run " + path + " --until-idle"
}

func (r *importReport) counts(report *nifi.Report) {
	rows := [][]string{{"", "in NiFi", "converted", "unsupported", "left out"}}
	for _, n := range report.Counts {
		if n.Found > 0 {
			rows = append(rows, []string{n.Name, fmt.Sprint(n.Found), fmt.Sprint(n.Converted), fmt.Sprint(n.Unsupported), fmt.Sprint(n.LeftOut)})
		}
	}
	r.WriteString("\n")
	for _, line := range align("lrrrr", rows) {
		r.WriteString("  " + line + "\n")
	}
	var converted []string
	for _, n := range report.Types {
		if n.Converted > 0 {
			converted = append(converted, strings.TrimSuffix(fmt.Sprintf("%d %s as %s", n.Converted, n.Name, n.Becomes), " as "))
		}
	}
	if converted != nil {
		r.WriteString("\nConverted\n")
		r.list("  ", converted)
	}
}

func (r *importReport) differences(findings []nifi.Finding) {
	if len(findings) > 0 {
		r.WriteString("\nDifferent from NiFi (docs/nifi.md has the engine's own differences)\n")
	}
	var last []string
	for _, finding := range findings {
		if !slices.Equal(finding.Where, last) {
			r.list("  ", finding.Where)
		}
		last = finding.Where
		r.paragraph("    - ", "      ", finding.Message)
	}
}

func (r *importReport) findings(heading string, findings []nifi.Finding) {
	if len(findings) > 0 {
		r.WriteString("\n" + heading + "\n")
	}
	for _, finding := range findings {
		r.paragraph("  - ", "    ", finding.Message)
		where := strings.Join(finding.Where[:min(len(finding.Where), importReportNames)], ", ")
		if more := len(finding.Where) - importReportNames; more > 0 {
			where += fmt.Sprintf(", and %d more, which --json lists", more)
		}
		r.paragraph("      ", "      ", where)
	}
}

// list breaks its lines only between items.
func (r *importReport) list(indent string, items []string) {
	r.wrap(indent, indent, strings.Split(strings.Join(items, ",\n"), "\n"))
}

func (r *importReport) paragraph(first, rest, text string) {
	r.wrap(first, rest, strings.Fields(harmless(text)))
}

func (r *importReport) wrap(first, rest string, words []string) {
	line := first
	for i, word := range words {
		if i > 0 && textWidth(line+word) >= importReportWidth {
			r.WriteString(line + "\n")
			line = rest
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	r.WriteString(line + "\n")
}
