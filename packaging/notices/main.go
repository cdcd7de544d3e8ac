// Command notices prints the licences of all that is linked into levada, for the platform and tags in the environment.
// It fails on a part whose licence is missing, unknown or copyleft beyond the MPL. Run it at the top of the checkout.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// canvasLicences is written by the canvas's build, from the packages that it bundles.
const canvasLicences = "internal/ui/dist/licenses.txt"

const preface = `Levada includes the software below, unchanged. The source of each Go module, also of those under
the Mozilla Public License, is what "go mod download PATH@VERSION" fetches.
`

// part is a piece of software by others.
type part struct {
	name  string
	files []legalFile
}

type legalFile struct{ name, text string }

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

func run() error {
	list := exec.Command("go", "list", "-deps", "-json=Dir,ImportPath,Standard,Module", "./cmd/levada")
	list.Stderr = os.Stderr
	packages, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	parts, err := goParts(bytes.NewReader(packages))
	if err != nil {
		return err
	}
	bundled, err := os.ReadFile(canvasLicences)
	if err != nil {
		return err
	}
	return write(os.Stdout, append(parts, canvasParts(string(bundled))...))
}

func write(out io.Writer, parts []part) error {
	var problems []error
	text, rule := bytes.NewBufferString(preface), strings.Repeat("=", 80)
	for _, p := range parts {
		problems = append(problems, p.check())
		fmt.Fprintf(text, "\n%s\n%s\n%s\n", rule, p.name, rule)
		for _, file := range p.files {
			fmt.Fprintf(text, "\n--- %s\n\n%s\n", file.name, strings.Trim(file.text, "\r\n"))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	_, err := text.WriteTo(out)
	return err
}

// goParts reads the output of go list. A package may have a licence of its own, anywhere between it and its module's top.
func goParts(list io.Reader) (parts []part, err error) {
	type origin struct{ name, top string }
	linked := map[origin][]string{}
	for decoder := json.NewDecoder(list); decoder.More(); {
		var p struct {
			Dir, ImportPath string
			Standard        bool
			Module          struct {
				Path, Version, Dir string
				Main               bool
			}
		}
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		from := origin{p.Module.Path + "@" + p.Module.Version, p.Module.Dir}
		if p.Module.Main {
			continue
		} else if p.Standard {
			// The Root that go list gives is not GOROOT for the packages that the library vendors.
			from = origin{"The Go standard library, " + runtime.Version(), strings.TrimSuffix(p.Dir, filepath.FromSlash("/src/"+p.ImportPath))}
		}
		for dir := p.Dir; len(dir) >= len(from.top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			linked[from] = append(linked[from], dir)
		}
	}
	for _, from := range slices.SortedFunc(maps.Keys(linked), func(a, b origin) int { return cmp.Compare(a.name, b.name) }) {
		files, err := legalFiles(from.top, slices.Compact(slices.Sorted(slices.Values(linked[from]))))
		if err != nil {
			return nil, err
		}
		parts = append(parts, part{from.name, files})
	}
	return parts, nil
}

var (
	legalName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)|[_-]licen[cs]e$`)
	codeName  = regexp.MustCompile(`\.(go|s|sh|ya?ml)$`)
)

func legalFiles(top string, dirs []string) (files []legalFile, err error) {
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !legalName.MatchString(entry.Name()) || codeName.MatchString(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files = append(files, legalFile{filepath.ToSlash(path[len(top)+1:]), string(text)})
		}
	}
	return files, nil
}

// npmHeading is a package's name, which stands alone after two empty lines.
var npmHeading = regexp.MustCompile(`(?:\A|\n\n\n)((?:@[a-z0-9._-]+/)?[a-z][a-z0-9._-]*)\n\n`)

func canvasParts(licences string) (parts []part) {
	texts := npmHeading.Split(licences, -1)[1:]
	for i, heading := range npmHeading.FindAllStringSubmatch(licences, -1) {
		parts = append(parts, part{"npm package " + heading[1] + ", in the canvas", []legalFile{{"LICENSE", texts[i]}}})
	}
	if len(parts) == 0 {
		return []part{{name: "the canvas"}}
	}
	return parts
}
