package nifi

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/processors"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func convert(t testing.TB, text string) (string, *Report) {
	t.Helper()
	source, err := export.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	flow, report, err := Convert(source, processors.Registry())
	if err != nil {
		t.Fatal(err)
	}
	checkVerdict(t, flow, report)
	return flow, report
}

// checkVerdict holds the report to what validate says.
func checkVerdict(t testing.TB, flow string, report *Report) {
	t.Helper()
	_, diagnostics := definition.Parse("flow.yaml", flow, definition.Options{Registry: processors.Registry(), AllowUnset: true})
	marked := strings.Contains(diagnostics.Error(), "not converted from NiFi")
	if unsupported := len(report.Unsupported) > 0; unsupported != marked || !unsupported && diagnostics.Errors() > 0 {
		t.Fatalf("the report has %v, but validate says\n%v\nof\n%s", report.Unsupported, diagnostics, flow)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func checkKept(t *testing.T, path, text string) {
	t.Helper()
	if os.Getenv("LEVADA_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if difference := cmp.Diff(readFile(t, path), text); difference != "" {
		t.Errorf("%s is stale; LEVADA_UPDATE=1 rewrites it (-kept +generated):\n%s", path, difference)
	}
}

// object is a part of a flow definition.
type object = map[string]any

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// part is a processor or a service. A type without a dot is one of NiFi's.
func part(id, kind string, properties object, more ...object) object {
	if !strings.Contains(kind, ".") {
		kind = "org.apache.nifi.x." + kind
	}
	return merge(object{"identifier": id, "name": id, "type": kind, "properties": properties, "schedulingPeriod": "1 min"}, more...)
}

func link(from, to string, more ...object) object {
	return merge(object{"source": object{"id": from}, "destination": object{"id": to}, "selectedRelationships": []string{"success"}}, more...)
}

func merge(into object, more ...object) object {
	for _, other := range more {
		for key, value := range other {
			into[key] = value
		}
	}
	return into
}

// fed is a group in which a source feeds the processor, whose id must be "p".
func fed(processor object, more ...object) object {
	return merge(object{
		"processors": []object{part("source", "GenerateFlowFile", nil), processor}, "connections": []object{link("source", "p")},
	}, more...)
}

// pooled is a group with a query on a pool of these properties.
func pooled(properties object, more ...object) object {
	query := part("p", "ExecuteSQL", object{"Database Connection Pooling Service": "db", "SQL Query": "SELECT 1"})
	return fed(query, append(more, object{"parameterContextName": "C", "controllerServices": []object{part("db", "DBCPConnectionPool", properties)}})...)
}
