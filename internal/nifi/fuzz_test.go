package nifi

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/processors"
)

// checkAnyFlow requires YAML that steers no terminal, and that is valid or marked.
func checkAnyFlow(t *testing.T, text string, report *Report) {
	var document struct{ Processors map[string]any }
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Processors) == 0 {
		t.Fatalf("%v in\n%s", err, text)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
		t.Fatalf("a control character in %q", text)
	}
	checkVerdict(t, text, report)
}

// FuzzConvert and FuzzText are many times quicker with coverage of only these packages, and no minimizing:
//
//	go test -c -gcflags=./...=-d=libfuzzer
//	./nifi.test -test.run '^$' -test.fuzz FuzzText -test.fuzzcachedir cache -test.fuzzminimizetime 1x
func FuzzConvert(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.[jxs]*")
	for _, path := range paths {
		f.Add(readFile(f, path))
	}
	f.Fuzz(func(t *testing.T, original string) {
		source, err := export.Read(strings.NewReader(original))
		if err != nil {
			return
		}
		if text, report, err := Convert(source, processors.Registry()); err == nil {
			checkAnyFlow(t, text, report)
		} else if !errors.Is(err, errTooLarge) && !errors.Is(err, errEmpty) {
			t.Fatal(err)
		}
	})
}

var awkwardTexts = []string{
	"", " ", "null", "~", "<<", "007", "a: b", "a #b", "- x", "? x", "x:", "*a", "&a", "!a", "|", "'\"\\", "{a, b}", "[", "é\u0301", "a/b",
	"#{x}", "##{x}", "a\n#{x}", "${", "${a:b}", "a\nb", "\n a\n\tb\n", "a\n\n", "a\n \n", " \n\na", "a\r\nb", "\n", "x\nprocessors: {}\n---\n",
	"\x1b[2J\u202e\u2028\u0085\ufeff\x00", strings.Repeat("long ", 300), "jdbc:mysql://#{a}/${b}?c=#{", "enc{", "0 0 0 ? * *",
}

// FuzzText puts one text wherever an export has any.
func FuzzText(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add(text, uint8(0xff))
		f.Add(text, uint8(0x41))
	}
	f.Fuzz(func(t *testing.T, text string, places uint8) {
		if len(text) > 5000 {
			return
		}
		at := func(bit uint8, otherwise string) string {
			if places&(1<<bit) != 0 {
				return text
			}
			return otherwise
		}
		prose := object{"name": at(0, "p"), "comments": text}
		inner := pooled(object{"Database Connection URL": at(1, "jdbc:mysql://db/shop"), "Database User": text, at(2, "useSSL"): "true"}, prose, object{
			"labels": []object{{"label": text}}, "variables": object{at(3, "v"): text},
		})
		inner["processors"] = append(inner["processors"].([]object),
			part("q", at(4, "RouteOnAttribute"), object{at(5, "a"): at(6, "${a:isNull()}")}, prose, object{
				"autoTerminatedRelationships": texts(text), "schedulingPeriod": at(7, "1 min"),
			}))
		inner["connections"] = []object{link("source", "p", prose), link("source", "q", object{"selectedRelationships": texts(at(5, "success"))})}
		flow, report := convert(t, asJSON(object{
			"flowContents":      merge(object{"processGroups": []object{inner}}, prose),
			"parameterContexts": []object{{"name": text, "parameters": []object{{"name": text, "value": text, "description": text}}}},
		}))
		checkAnyFlow(t, flow, report)
	})
}

func FuzzYAMLReadsBack(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		var d document
		d.raw(0, "block", "")
		d.text(1, text, text)
		d.line(0, "")
		d.comment(1, text)
		d.raw(0, "braces", "{k: "+scalar(text, inBraces)+"}")
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(d.String()), &root); err != nil {
			t.Fatalf("%v in\n%s", err, d.String())
		}
		top := root.Content[0].Content
		for _, node := range []*yaml.Node{top[1].Content[0], top[1].Content[1], top[3].Content[1]} {
			if node.Value != text || node.ShortTag() == "!!null" || len(top) != 4 {
				t.Fatalf("%q reads back as %q from\n%s", text, node.Value, d.String())
			}
		}
	})
}
