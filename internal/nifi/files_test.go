package nifi

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/processors"
)

func TestEveryGenerationGivesOneFlow(t *testing.T) {
	for _, name := range []string{"orders-1.28.snapshot", "orders-2.6.json", "orders-2.7-git.json", "orders-2.8-flow.json"} {
		text, _ := convert(t, readFile(t, "testdata/"+name))
		_, text, _ = strings.Cut(text, "\n")
		checkKept(t, "testdata/orders.yaml", text)
	}
}

func TestNestedGroups(t *testing.T) {
	text, report := convert(t, readFile(t, "testdata/nested.json"))
	checkKept(t, "testdata/nested.yaml", text)
	checkLayout(t, text)
	want := []Count{
		{"processors", "", 3, 2, 1, 0}, {"services", "", 2, 1, 0, 1}, {"connections", "", 7, 6, 0, 1}, {"groups", "", 2, 2, 0, 0},
		{"ports", "", 4, 4, 0, 0}, {"funnels", "", 1, 0, 0, 1}, {"remote groups", "", 0, 0, 0, 0}, {"labels", "", 1, 1, 0, 0},
	}
	if difference := cmp.Diff(want, report.Counts); difference != "" {
		t.Error(difference)
	}

	// NiFi keeps its components in sets, so their order in an export is chance.
	var document any
	_ = json.Unmarshal([]byte(readFile(t, "testdata/nested.json")), &document)
	if again, _ := convert(t, asJSON(reversed(document))); again != text {
		t.Error(cmp.Diff(text, again))
	}
}

func reversed(value any) any {
	switch value := value.(type) {
	case []any:
		slices.Reverse(value)
		for _, item := range value {
			reversed(item)
		}
	case object:
		for _, member := range value {
			reversed(member)
		}
	}
	return value
}

type written struct {
	Processors map[string]struct {
		Type, Group string
		Unsupported []string
		Position    struct{ X, Y float64 }
	}
	Connections []any
}

// checkLayout requires that cards and frames overlap only what they hold.
func checkLayout(t *testing.T, text string) (file written) {
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	boxes := map[string][4]float64{}
	for name, p := range file.Processors {
		path := strings.Split(strings.TrimPrefix(p.Group+"/card "+name, "/"), "/")
		for depth := range path {
			key, margin := strings.Join(path[:depth+1], "/")+"/", 30*float64(len(path)-1-depth)
			box := [4]float64{p.Position.X - margin, p.Position.Y - margin, p.Position.X + 232 + margin, p.Position.Y + 132 + margin}
			if old, ok := boxes[key]; ok {
				box = [4]float64{min(old[0], box[0]), min(old[1], box[1]), max(old[2], box[2]), max(old[3], box[3])}
			}
			boxes[key] = box
		}
	}
	for one, a := range boxes {
		for other, b := range boxes {
			if one < other && !strings.HasPrefix(other, one) && a[0] < b[2]+132 && b[0] < a[2]+132 && a[1] < b[3]+58 && b[1] < a[3]+58 {
				t.Errorf("%s at %v leaves no room for a queue beside %s at %v", one, a, other, b)
			}
		}
	}
	return file
}

func sample(t *testing.T, name string) string {
	path := filepath.Join(os.Getenv("LEVADA_SAMPLES"), "nifi", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("set LEVADA_SAMPLES to a directory that has nifi/%s", name)
	}
	return readFile(t, path)
}

// TestPublicExports counts each file by its text, with no parser of ours.
func TestPublicExports(t *testing.T) {
	marks := map[string]string{
		"processors": "processors|PROCESSOR", "services": "controllerServices|CONTROLLER_SERVICE", "connections": "connections|CONNECTION",
		"groups": "processGroups|PROCESS_GROUP", "ports": "(in|out)putPorts|(IN|OUT)PUT_PORT", "funnels": "funnels|FUNNEL",
		"remote groups": "remoteProcessGroups|REMOTE_PROCESS_GROUP", "labels": "labels|LABEL",
	}
	for _, name := range []string{
		"CSV_QueryRecord_ExecuteSql.json", "Janis-Tag3-Demos.json", "JoinEnrichment.json", "lcfs.snapshot",
		"Query_PostgreSQL_CDC.xml", "SimplePostgre.xml", "fuel_code.xml", "nifi_complete_etl_template.xml",
	} {
		t.Run(name, func(t *testing.T) {
			original := sample(t, name)
			text, report := convert(t, original)
			file, nodes := checkLayout(t, text), 0
			for _, count := range report.Counts {
				want := len(regexp.MustCompile(fmt.Sprintf(`<(%[1]s)>|"componentType" ?: ?"(%[1]s)"`, marks[count.Name])).FindAllString(original, -1))
				if count.Name == "groups" && !strings.HasSuffix(name, ".xml") {
					want-- // the flow itself
				}
				kept := count.Converted + count.Unsupported
				if count.Found != want || kept+count.LeftOut != want || count.Name == "processors" && kept != want ||
					count.Name == "connections" && kept != len(file.Connections) {
					t.Errorf("the report has %+v, the export %d, and the flow %d connections", count, want, len(file.Connections))
				}
				if slices.Contains([]string{"processors", "ports", "funnels"}, count.Name) {
					nodes += kept
				}
			}
			marked := 0
			for _, p := range file.Processors {
				if p.Unsupported != nil && !strings.HasSuffix(p.Type, "Port") && p.Type != "Funnel" {
					marked++
				}
			}
			if nodes != len(file.Processors) || marked != report.Counts[0].Unsupported {
				t.Errorf("the flow has %d processors, %d of them marked; the report has %+v", len(file.Processors), marked, report.Counts)
			}
		})
	}
}

func TestImportedCopyRuns(t *testing.T) {
	t.Run("fixture", func(t *testing.T) { runCopy(t, readFile(t, "testdata/copy-template.xml")) })
	t.Run("public", func(t *testing.T) { runCopy(t, sample(t, "SimplePostgre.xml")) })
}

func runCopy(t *testing.T, original string) {
	text, _ := convert(t, original)
	source, target := dbtest.Postgres(t), dbtest.Postgres(t)
	const table = `CREATE TABLE sample_data (id int PRIMARY KEY, name text, price numeric(30,10), at timestamptz, raw bytea);`
	source.Exec(t, table+`INSERT INTO sample_data SELECT n, nullif('é' || n, 'é7'), n / 7.0, '2020-01-01 00:00:00.123456+00', '\x00ff'
		FROM generate_series(1, 1000) n`)
	target.Exec(t, table+`INSERT INTO sample_data (id, name) VALUES (1, 'to be replaced')`)
	values := map[string]string{}
	for pool, db := range map[string]*dbtest.Database{"remote_db_pool": source, "local_db_pool": target} {
		values[pool+"_url"], values[pool+"_user"], values[pool+"_password"] = "postgres://"+db.Server.Address()+"/"+db.Name, db.User, db.Password
	}
	loaded, diagnostics := definition.Parse("flow.yaml", text, definition.Options{Registry: processors.Registry(), Parameters: values})
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	engine, err := flow.Open(t.TempDir(), loaded, processors.Registry(), flow.Options{UntilIdle: true})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	if err := engine.Run(t.Context()); err != nil || engine.Status().Held > 0 {
		t.Fatalf("%v, with %d held", err, engine.Status().Held)
	}
	const query = "SELECT * FROM sample_data ORDER BY id"
	if want, got := source.Rows(t, query), target.Rows(t, query); len(want) != 1000 || !slices.Equal(want, got) {
		t.Errorf("the target differs:\n%.2000s", cmp.Diff(want, got))
	}
}

func TestManualIsFresh(t *testing.T) {
	const path, marker = "../../docs/nifi.md", "<!-- The rest is generated from the declarations: LEVADA_UPDATE=1 go test ./internal/nifi -->\n\n"
	head, _, _ := strings.Cut(readFile(t, path), marker)
	checkKept(t, path, head+marker+manual(processors.Registry()))
}
