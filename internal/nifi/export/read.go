package export

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file.
const (
	maxSize     = 64 << 20
	maxNesting  = 128
	maxElements = 1_000_000
)

const howToExport = `in NiFi, choose "Download flow definition" on a process group`

// Read reads an export in any of its forms. An error says what the file is, if
// that can be told, and quotes nothing of it.
func Read(input io.Reader) (*Flow, error) {
	data, err := unpack(input)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	decoded := len(text) != len(data)
	switch text = bytes.TrimSpace(text); {
	case len(text) == 0:
		return nil, errors.New("it is empty")
	case bytes.HasPrefix(text, []byte("PK\x03\x04")):
		return nil, errors.New("it is a zip archive; unpack it, and import the flow inside")
	case bytes.IndexByte(text[:min(len(text), 2)], 0) >= 0:
		return nil, errors.New("it is binary, or UTF-16 with no byte order mark; save it as UTF-8")
	case webPage.Match(text):
		return nil, errors.New("it is a web page; download the raw file")
	case text[0] == '<':
		root, err := parseXML(text, decoded)
		if err != nil {
			return nil, err
		}
		return fromXML(root)
	case text[0] == '{' && !utf8.Valid(text):
		return nil, errors.New("its JSON is not in UTF-8; save it as that, or export it again")
	case text[0] == '{':
		root, err := parseJSON(text)
		if err != nil {
			return nil, err
		}
		return fromJSON(root)
	case bytes.Contains(text, []byte("MiNiFi Config Version")):
		return nil, errors.New("it is a MiNiFi configuration; import the flow that it was made from")
	case bytes.HasPrefix(text, []byte("version https://git-lfs")):
		return nil, errors.New("it is a Git LFS pointer; fetch the file with git lfs pull")
	case ownFlow.Match(text):
		return nil, errOwnFlow
	}
	return nil, errors.New("it is neither a flow definition in JSON nor a template in XML; " + howToExport)
}

var (
	webPage    = regexp.MustCompile(`(?i)^<(!doctype html|html)`)
	ownFlow    = regexp.MustCompile(`(?m)^processors:`)
	errOwnFlow = errors.New("it is a Levada flow already; check it with levada validate")
)

func unpack(input io.Reader) ([]byte, error) {
	buffered := bufio.NewReader(io.LimitReader(input, maxSize+1))
	input = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("its gzip data is damaged: %w", err)
		}
		input = unzipped
	}
	data, err := io.ReadAll(io.LimitReader(input, maxSize+1))
	switch {
	case len(data) > maxSize:
		return nil, fmt.Errorf("it holds more than %d MiB; export its process groups one by one", maxSize>>20)
	case err != nil && input != buffered:
		return nil, fmt.Errorf("its gzip data is damaged: %w", err)
	}
	return data, err
}

func fromXML(root *element) (*Flow, error) {
	switch {
	case root.name == "flowController":
		return nil, errors.New("it is NiFi's flow.xml; import the flow.json.gz beside it or, before NiFi 1.16, a template")
	case root.name != "template" || root.first("snippet") == nil:
		return nil, errors.New("it is XML, but no NiFi template; " + howToExport)
	}
	r := reader{template: true}
	top := r.group(root, root.first("snippet"), nil)
	top.Comments = root.text("description")
	return &Flow{Format: "template", Version: r.version, Root: top}, nil
}

func fromJSON(root *element) (*Flow, error) {
	format, snapshot := "flow definition", root
	if inner := cmp.Or(root.first("content").first("flowSnapshot"), root.first("versionedFlowSnapshot")); inner != nil {
		format, snapshot = "registry snapshot", inner
	} else if root.first("snapshotMetadata") != nil {
		format = "registry snapshot"
	}
	contents := snapshot.first("flowContents")
	switch {
	case contents != nil:
	case root.first("rootGroup") != nil:
		format, contents = "flow.json", root.first("rootGroup")
	case root.word("componentType") == "PROCESS_GROUP":
		contents = root
	case root.first("processGroupFlow", "revision") != nil:
		return nil, errors.New("it is an answer of NiFi's REST API; " + howToExport)
	case root.first("processors") != nil && root.first("processors").first("type") == nil:
		return nil, errOwnFlow
	default:
		return nil, errors.New("it is JSON, but has no flowContents or rootGroup; " + howToExport)
	}
	r := reader{}
	flow := &Flow{Format: format, Root: r.group(contents, contents, nil), Outside: map[string]string{}}
	flow.Root.Comments = cmp.Or(flow.Root.Comments, snapshot.first("flow").text("description"))
	if format == "flow.json" {
		flow.Root.Services = append(flow.Root.Services, r.components(root, "controllerServices", Service, flow.Root)...)
	}
	for _, service := range snapshot.first("externalControllerServices").members() {
		flow.Outside[cmp.Or(service.word("identifier"), service.name)] = service.text("name")
	}
	flow.Version, flow.Contexts, flow.Others = r.version, readContexts(snapshot), readOthers(snapshot)
	return flow, nil
}

// named returns the members of what is a list in flow.json and a map elsewhere.
func named(parent *element, key string) (found []*element) {
	for _, child := range parent.all(key) {
		if name := child.first("name"); name != nil && name.children == nil {
			found = append(found, child)
		} else {
			found = append(found, child.children...)
		}
	}
	return found
}

func readContexts(snapshot *element) (contexts []*Context) {
	for _, e := range named(snapshot, "parameterContexts") {
		context := &Context{Name: cmp.Or(e.text("name"), e.name), Inherits: e.texts("inheritedParameterContexts")}
		for _, p := range e.all("parameters") {
			context.Parameters = append(context.Parameters, Parameter{
				Name: p.text("name"), Description: p.text("description"), Value: p.text("value"),
				HasValue: p.first("value") != nil, Sensitive: p.word("sensitive") == "true",
			})
		}
		contexts = append(contexts, context)
	}
	return contexts
}

func readOthers(snapshot *element) (others []string) {
	for _, kind := range [][2]string{
		{"reportingTasks", "reporting task"}, {"parameterProviders", "parameter provider"},
		{"flowAnalysisRules", "flow analysis rule"}, {"templates", "template"},
	} {
		for _, e := range named(snapshot, kind[0]) {
			others = append(others, kind[1]+" "+e.text("name"))
		}
	}
	return others
}
