package text

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
)

type texts = map[string]string

func run(t *testing.T, spec flow.ProcessorSpec, properties, attributes texts, contents ...string) *flowtest.Runner {
	t.Helper()
	runner := flowtest.New(t, spec, properties)
	for _, content := range contents {
		runner.Enqueue([]byte(content), attributes)
	}
	runner.Run()
	return runner
}

func wantContents(t *testing.T, files []flowtest.File, want ...string) {
	t.Helper()
	var got []string
	for _, file := range files {
		got = append(got, string(file.Content))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantReasons(t *testing.T, runner *flowtest.Runner, attribute string, want ...string) {
	t.Helper()
	failed := runner.Output(failure)
	if len(failed) != len(want) {
		t.Fatalf("%d flowfiles failed, want %d", len(failed), len(want))
	}
	for i, file := range failed {
		if !strings.Contains(file.Attributes[attribute], want[i]) {
			t.Errorf("the reason is %q, want %q", file.Attributes[attribute], want[i])
		}
	}
}

func TestJSONPathsToAttributes(t *testing.T) {
	properties := texts{"Destination": toAttribute, "id": "$.id", "note": "$.note", "gone": "$.gone", "Null Value Representation": "the string 'null'"}
	runner := run(t, evaluateJSONPathSpec, properties, texts{"gone": "old"},
		`{"id": 9007199254740993.10, "note": null}`, `{"id": [1]}`, `{"id": `, `{"id": "`+strings.Repeat("x", 300<<10)+`"}`)
	if got := runner.Output("matched")[0].Attributes; got["id"] != "9007199254740993.10" || got["note"] != "null" || got["gone"] != "" {
		t.Errorf("got %v", got)
	}
	wantReasons(t, runner, evaluateError, "return_type: json", "not JSON", "the limit is 240 KiB")

	properties["path_not_found_behavior"] = "skip"
	if got := run(t, evaluateJSONPathSpec, properties, texts{"gone": "old"}, `{}`).Output("matched")[0].Attributes; got["gone"] != "old" {
		t.Errorf("skip left %v", got)
	}
}

func TestJSONPathToContent(t *testing.T) {
	runner := run(t, evaluateJSONPathSpec, texts{"part": "$.a"}, texts{"record.count": "1"}, `{"a": {"z": 1, "b": [2]}}`, `{"a": "x\ty"}`, `{"b": 1}`)
	wantContents(t, runner.Output("matched"), `{"z":1,"b":[2]}`, "x\ty")
	wantContents(t, runner.Output("unmatched"), `{"b": 1}`)
	if count := runner.Output("matched")[0].Attributes["record.count"]; count != "" {
		t.Errorf("record.count is still %s", count)
	}
}

func TestSplitJSONOverSeveralCommits(t *testing.T) {
	var items []string
	for i := range 1500 {
		items = append(items, fmt.Sprintf(`{"n":%d}`, i))
	}
	document := `{"rows": [` + strings.Join(items, " ,\r\n") + `], "end": true}`
	for _, path := range []string{"$.rows", "$.rows[?(@.n >= 0)]"} {
		runner := run(t, splitJSONSpec, texts{"JsonPath Expression": path}, texts{"filename": "a.json"}, document, document[:len(document)-1])
		wantContents(t, runner.Output("split"), items...)
		wantReasons(t, runner, splitError, "not JSON")
		id := runner.Output("original")[0].Attributes["fragment.identifier"]
		for i, split := range runner.Output("split") {
			if a := split.Attributes; id == "" || a["fragment.identifier"] != id || a["fragment.index"] != strconv.Itoa(i) ||
				a["fragment.count"] != "1500" || a["segment.original.filename"] != "a.json" {
				t.Fatalf("split %d has %v", i, a)
			}
		}
	}
}

func TestSplitJSONOfOtherShapes(t *testing.T) {
	runner := run(t, splitJSONSpec, texts{pathProperty: "$.*"}, nil, `{"b": "x", "a": null}`, `[1.0]`, `[]`, `7`)
	wantContents(t, runner.Output("split"), "x", "", "1.0")
	wantContents(t, runner.Output("original"), `{"b": "x", "a": null}`, `[1.0]`, `[]`)
	wantReasons(t, runner, splitError, "does not lead to an array")

	member := `"` + strings.Repeat("x", 300<<10) + `":1`
	wantReasons(t, run(t, splitJSONSpec, texts{pathProperty: "$..a"}, nil, "{"+member+","+member+"}"), splitError, "twice")
}

func TestAttributesToJSON(t *testing.T) {
	attributes := texts{"b": `"<é>`, "a": `{"n": 1.10}`, "ab": "007"}
	for want, properties := range map[string]texts{
		`{"a":"{\"n\": 1.10}","ab":"007","b":"\"<é>"}`: {"Include Core Attributes": "false"},
		`{"b":"\"<é>","x":"","ab":"007"}`:              {"Attributes List": "b, x", "attributes-to-json-regex": "b|a."},
		`{"a":{"n":1.10},"x":null}`:                    {"attributes_list": "a,x", "null_value": "true", "json_handling_strategy": "NESTED"},
	} {
		if got := run(t, attributesToJSONSpec, properties, attributes, "").Output("success")[0].Attributes[jsonAttribute]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	properties := texts{"attributes_list": "a", "destination": toContent, "pretty_print": "true", "json_handling_strategy": "nested"}
	wantContents(t, run(t, attributesToJSONSpec, properties, texts{"a": "1"}, "old").Output("success"), "{\n  \"a\": \"1\"\n}")
	wantReasons(t, run(t, attributesToJSONSpec, properties, texts{"a": "{no}"}, "old"), toJSONError, `"a"`)
}

func TestReplaceText(t *testing.T) {
	const lines = "a.1\r\nb\xff2\rc.3\n"
	for _, c := range []struct {
		properties    texts
		content, want string
	}{
		{texts{"Regular Expression": `([a-z]).(\d)`, "Replacement Value": `$20${'$1':toUpper()}\$1$7 $x ${odd}`}, "a.1\n", "10A$1$7 $x $1\\\n"},
		{texts{"search_value": `\d$`}, "a1\nb2\r\nc3", "a\nb\r\nc"},
		{texts{"search_value": `\d*`, "replacement_value": "-"}, "1a", "--a-"},
		{texts{"search_value": `${dot}\d`, "replacement_value": "-"}, lines, "a-\r\nb\xff2\rc-\n"},
		{texts{"replacement_value": "<$1>", "evaluation_mode": "Entire text"}, "a\nb", "<a\nb>"},
		{texts{"search_value": ".*", "replacement_value": "x"}, lines, "x\r\nx\rx\n"},
		{texts{"replacement_strategy": "Literal Replace", "search_value": ".", "replacement_value": "$1", linesProperty: "Last-Line"}, lines, "a.1\r\nb\xff2\rc$13\n"},
		{texts{"replacement_strategy": "Always Replace", "replacement_value": "${dot}", "evaluation_mode": "Entire text"}, lines, "."},
		{texts{"replacement_strategy": "Prepend", "replacement_value": ">", linesProperty: "Except-First-Line"}, "a\n\nb", "a\n>\n>b"},
		{texts{"replacement_strategy": "Append", "replacement_value": ",", linesProperty: "Except-Last-Line"}, lines, "a.1,\r\nb\xff2,\rc.3\n"},
		{texts{"replacement_strategy": "Surround", "text_to_prepend": "[", "text_to_append": "]", "evaluation_mode": "entire_text", bufferProperty: "1"}, "a\nb", "[a\nb]"},
		{texts{"replacement_strategy": "Substitute Variables"}, "${dot} ${no} $${dot} ${no:-x}", ". ${no} ${dot} x"},
		{texts{"search_value": "é", "replacement_value": "€", "character_set": "windows-1252", linesProperty: "first_line"}, "\xe9\n\xe9", "\x80\n\xe9"},
	} {
		runner := run(t, replaceTextSpec, c.properties, texts{"dot": ".", "odd": `$1\`}, c.content)
		wantContents(t, runner.Output("success"), c.want)
	}
}

func TestReplaceTextFailsUnchanged(t *testing.T) {
	const content = "short\nmuch too long a line\n"
	for want, properties := range map[string]texts{
		"line 2 is longer":  {"replacement_value": "x", bufferProperty: "8"},
		"content is larger": {"replacement_value": "x", bufferProperty: "8", "evaluation_mode": "entire_text"},
		"line 1: divide":    {"replacement_value": "${literal(1):divide(${fileSize:minus(27)})}"},
		"not supported":     {"replacement_value": "€", "character_set": "ISO-8859-1"},
	} {
		runner := run(t, replaceTextSpec, properties, nil, content)
		wantReasons(t, runner, replaceError, want)
		wantContents(t, runner.Output(failure), content)
	}
}

func TestSettingsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		spec       flow.ProcessorSpec
		properties texts
		want       string
	}{
		{replaceTextSpec, texts{"search_value": "${a}(?=b)"}, "search_value"},
		{replaceTextSpec, texts{"character_set": "klingon"}, "unknown character set"},
		{evaluateJSONPathSpec, texts{"a": "$.a", "b": "$.b"}, "exactly one"},
		{evaluateJSONPathSpec, texts{"a": "$.a["}, "not a JsonPath"},
		{splitJSONSpec, texts{pathProperty: "$.a.sum()"}, "not a JsonPath"},
		{attributesToJSONSpec, texts{patternProperty: "a)(b"}, patternProperty},
	} {
		if err := flowtest.New(t, c.spec, c.properties).TryRun(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.properties, err, c.want)
		}
	}
}
