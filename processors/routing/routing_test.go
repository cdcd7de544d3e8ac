package routing

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
)

type texts = map[string]string

// own leaves out the attributes that every flowfile has.
func own(file flowtest.File) texts {
	attributes := maps.Clone(file.Attributes)
	maps.DeleteFunc(attributes, func(name, _ string) bool { return name == "uuid" || name == "filename" || name == "path" })
	return attributes
}

func generate(t *testing.T, properties texts) []flowtest.File {
	t.Helper()
	runner := flowtest.New(t, generateSpec, properties)
	runner.Run()
	if state := runner.State(); state[madeKey] != "" {
		t.Errorf("a finished firing left the state %v", state)
	}
	return runner.Output(success)
}

func TestGenerateGivenText(t *testing.T) {
	files := generate(t, texts{"Batch Size": "2", "generate-ff-custom-text": "${literal(1):plus(1)}ü", "mime-type": "text/plain", "kind": "a"})
	if len(files) != 2 {
		t.Fatalf("got %d flowfiles, want 2", len(files))
	}
	if diff := cmp.Diff(texts{"mime.type": "text/plain", "kind": "a"}, own(files[1])); diff != "" || string(files[1].Content) != "2ü" {
		t.Errorf("the content is %q; attributes: %s", files[1].Content, diff)
	}
}

func TestGenerateRandomContent(t *testing.T) {
	printable := func(content []byte) bool {
		return !bytes.ContainsFunc(content, func(r rune) bool { return r < ' ' || r > '~' })
	}
	same := generate(t, texts{"count": "2", "file_size": "300 KB"})
	if len(same[0].Content) != 300<<10 || !bytes.Equal(same[0].Content, same[1].Content) || !printable(same[0].Content) {
		t.Error("want the same 300 KiB of text twice")
	}
	unique := generate(t, texts{"count": "2", "file_size": "1 KB", "Unique FlowFiles": "true", "Data Format": "Binary"})
	if bytes.Equal(unique[0].Content, unique[1].Content) || printable(unique[0].Content) {
		t.Error("want two different binary contents")
	}
}

func TestGenerateMoreThanOneCommitHolds(t *testing.T) {
	if got := len(generate(t, texts{"count": "2500"})); got != 2500 {
		t.Errorf("got %d flowfiles, want 2500", got)
	}
}

func TestUpdateAttribute(t *testing.T) {
	for name, c := range map[string]struct{ properties, want texts }{
		"sees the incoming values": {texts{"a": "${ab}", "ab": "${a}", "c": "", "Store State": "Do not store state"}, texts{"a": "2", "ab": "1", "c": ""}},
		"deletes whole names":      {texts{"Delete Attributes Expression": "a|uuid"}, texts{"ab": "2"}},
		"deletes only incoming":    {texts{deleteProperty: "a.*", "a": "x", "ax": "${ab}"}, texts{"ax": "2"}},
		"deletes by an expression": {texts{deleteProperty: "${a:equals(1):ifElse('ab', 'a')}"}, texts{"a": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			runner := flowtest.New(t, updateSpec, c.properties)
			runner.Enqueue([]byte("body"), texts{"a": "1", "ab": "2"})
			runner.Run()
			file := runner.Output(success)[0]
			if diff := cmp.Diff(c.want, own(file)); diff != "" || string(file.Content) != "body" || file.Attributes["uuid"] == "" {
				t.Errorf("got %+v\n%s", file, diff)
			}
		})
	}
}

func TestUpdateAttributeKeepsState(t *testing.T) {
	properties := texts{
		"Store State": "Store state locally", "Stateful Variables Initial Value": "0",
		"sum": "${getStateValue('sum'):plus(${literal(6):divide(${n})})}", "last": "${label}", "before": "${getStateValue('last')}",
	}
	runner := flowtest.New(t, updateSpec, properties)
	results := func() (got string) {
		for _, file := range runner.Output(success) {
			got += file.Attributes["sum"] + "/" + file.Attributes["before"] + " "
		}
		return got
	}
	runner.Enqueue(nil, texts{"n": "1", "label": "a"})
	runner.Enqueue(nil, texts{"n": "2"})
	if runner.Run(); results() != "6/0 9/a " {
		t.Errorf("got %s", results())
	}
	runner.Enqueue(nil, texts{"n": "0", "label": "c"})
	if err := runner.TryRun(); err == nil || runner.State()["sum"] != "9" {
		t.Errorf("a rollback gave %v and left %v", err, runner.State())
	}
	// An empty value is remembered as empty, not as the initial value.
	properties["sum"] = "${getStateValue('sum'):plus(1)}"
	if runner.Run(); results() != "10/ " {
		t.Errorf("after a restart: %s", results())
	}
}

// rollsBackOnce does to the first session what a commit that fails does.
type rollsBackOnce struct {
	flow.Processor
	done bool
}

func (r *rollsBackOnce) Trigger(ctx context.Context, session *flow.Session) error {
	err := r.Processor.Trigger(ctx, session)
	if !r.done {
		r.done, err = true, errors.New("no commit")
	}
	return err
}

func TestUpdateAttributeGoesOnAfterAFailedCommit(t *testing.T) {
	spec := updateSpec
	spec.New = func(config flow.Config) (flow.Processor, error) {
		p, err := newUpdater(config)
		p.(*updater).turn.patience = 0
		return &rollsBackOnce{Processor: p}, err
	}
	runner := flowtest.New(t, spec, texts{"store_state": storeLocally, initialProperty: "0", "n": "${getStateValue('n'):plus(1)}"})
	runner.Enqueue(nil, nil)
	runner.Enqueue(nil, nil)
	if runner.Run(); len(runner.Output(success)) != 2 || runner.State()["n"] != "2" {
		t.Errorf("got %s and the state %v", runner.Output(success), runner.State())
	}
}

func TestUpdateAttributeCountsEachFlowFileOnceWithManyTasks(t *testing.T) {
	var out strings.Builder
	engine, err := flow.Open(t.TempDir(), &flow.Definition{
		Processors: []flow.ProcessorDefinition{
			{Name: "make", Type: generateSpec.Type, Properties: texts{"count": "2500"}},
			{Name: "count", Type: updateSpec.Type, Concurrency: 4, Properties: texts{
				"store_state": storeLocally, initialProperty: "0", "n": "${getStateValue('n'):plus(1)}",
			}},
			{Name: "log", Type: logSpec.Type, Properties: texts{"attributes_to_log": "n", "output_format": "single_line"}, Terminate: []string{success}},
		},
		Connections: []flow.Connection{{From: "make", To: "count"}, {From: "count", Relationships: []string{success, stateFailure}, To: "log"}},
	}, flow.Registry{Processors: Processors()}, flow.Options{UntilIdle: true, Log: slog.New(slog.NewTextHandler(&out, nil))})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	if err := engine.Run(t.Context()); err != nil || strings.Count(out.String(), "attribute.n=") != 2500 || !strings.Contains(out.String(), "attribute.n=2500 ") {
		t.Errorf("the count did not reach 2500: %v", err)
	}
}

func TestAFailingExpressionStopsTheFlowAndLosesNothing(t *testing.T) {
	properties := texts{"share": "${literal(6):divide(${n})}"}
	runner := flowtest.New(t, updateSpec, properties)
	runner.Enqueue(nil, texts{"n": "0"})
	if err := runner.TryRun(); err == nil || !strings.Contains(err.Error(), "property share: divide: division by zero") {
		t.Fatalf("got %v", err)
	}
	properties["share"] = "none"
	runner.Run()
	if files := runner.Output(success); len(files) != 1 || files[0].Attributes["share"] != "none" {
		t.Errorf("after the correction: %v", files)
	}
}

func TestRouteOnAttribute(t *testing.T) {
	for strategy, want := range map[string]texts{
		"Route to Property name":          {"even": "2 4", "large": "3 4", unmatched: "1 none"},
		"Route to 'match' if all match":   {matched: "4", unmatched: "1 2 3 none"},
		"Route to 'match' if any matches": {matched: "2 3 4", unmatched: "1 none"},
	} {
		runner := flowtest.New(t, routeSpec, texts{"Routing Strategy": strategy, "even": "${n:mod(2):equals(0)}", "large": " ${n:gt(2)}\n"})
		for _, n := range []string{"1", "2", "3", "4"} {
			runner.Enqueue([]byte(n), texts{"n": n})
		}
		runner.Enqueue([]byte("none"), nil)
		runner.Run()
		for relationship, contents := range want {
			var got []string
			for _, file := range runner.Output(relationship) {
				got = append(got, string(file.Content))
				if route := file.Attributes[routeAttribute]; route != relationship {
					t.Errorf("%s: a flowfile in %s has the route %q", strategy, relationship, route)
				}
			}
			if strings.Join(got, " ") != contents {
				t.Errorf("%s: %s has %v, want %s", strategy, relationship, got, contents)
			}
		}
	}
}

// logged runs one flowfile through LogAttribute, and returns its lines without the fields that vary.
func logged(t *testing.T, properties texts) string {
	t.Helper()
	var out strings.Builder
	log := slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Value.Kind() == slog.KindTime || attr.Key == "flowfile" || attr.Key == "processor" {
			return slog.Attr{}
		}
		return attr
	}}))
	engine, err := flow.Open(t.TempDir(), &flow.Definition{
		Secrets: []string{"hunter2"},
		Processors: []flow.ProcessorDefinition{
			{Name: "make", Type: generateSpec.Type, Properties: texts{"custom_text": "is hunter2", "a": "1", "ab": "x\ny", "b": "3"}},
			{Name: "log", Type: logSpec.Type, Properties: properties, Terminate: []string{success}},
		},
		Connections: []flow.Connection{{From: "make", To: "log"}},
	}, flow.Registry{Processors: Processors()}, flow.Options{UntilIdle: true, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	if err := engine.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestLogAttribute(t *testing.T) {
	for want, properties := range map[string]texts{
		"level=INFO msg=flowfile attribute.a=1\nlevel=INFO msg=flowfile attribute.b=3\n": {
			"Attributes to Log": "a, b", "Log FlowFile Properties": "false",
		},
		`level=WARN msg="b is 3" attribute.ab="x\ny" fileSize=10 payload="is ***"` + "\n": {
			"Log Level": "warn", "Log prefix": "b is ${b}", "Output Format": "Single Line", "Log Payload": "true",
			"attributes-to-log-regex": "a.*|b", "attributes-to-ignore-regex": "a", "Attributes to Ignore": "b",
		},
		"": {"log_level": "debug"},
	} {
		if got := logged(t, properties); got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	}
}

func TestRefusedSettings(t *testing.T) {
	for _, c := range []struct {
		spec       flow.ProcessorSpec
		properties texts
		want       string
	}{
		{generateSpec, texts{"custom_text": "a", "data_format": "binary"}, "either given or random"},
		{generateSpec, texts{"uuid": "a"}, "uuid cannot be set"},
		{updateSpec, texts{"uuid": "a"}, "uuid cannot be set"},
		{updateSpec, texts{deleteProperty: "a)(b"}, "unexpected )"},
		{updateSpec, texts{"n": "${getStateValue('n')}"}, "needs an UpdateAttribute with store_state"},
		{routeSpec, texts{"n": "${getStateValue('n'):gt(1)}"}, "needs an UpdateAttribute with store_state"},
		{routeSpec, nil, "there is no condition"},
		{routeSpec, texts{"large": "${n} > 1"}, "there are no operators"},
		{routeSpec, texts{unmatched: "true"}, "another name"},
		{logSpec, texts{"log_payload": "true", "character-set": "windows-1252"}, "only as UTF-8"},
		{logSpec, texts{logPattern: "(?!a)"}, "no lookaround"},
	} {
		err := flowtest.New(t, c.spec, c.properties).TryRun()
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %v: got %v, want an error with %q", c.spec.Type, c.properties, err, c.want)
		}
	}
}
