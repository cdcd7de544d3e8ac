package records

import (
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/processors/formats"
)

// csvUpdater reads CSV and writes JSON lines.
func csvUpdater(t *testing.T, properties, reader, writer texts) *flowtest.Runner {
	all := formats.Services()
	service := func(name, kind string, properties texts) flowtest.Service {
		return flowtest.Service{Name: name, Properties: properties, Spec: all[slices.IndexFunc(all, func(spec flow.ServiceSpec) bool { return spec.Type == kind })]}
	}
	properties["record-reader"], properties["record-writer"], writer["output_grouping"] = "in", "out", "lines"
	return flowtest.New(t, updateRecordSpec, properties, service("in", "CSVReader", reader), service("out", "JsonRecordSetWriter", writer))
}

func TestUpdateRecordMasksOrFailsWithoutAValue(t *testing.T) {
	runner := csvUpdater(t, texts{
		"/email": "${field.value:substringAfter('@'):prepend('*@')}", "/price": "${field.value:multiply(${rate}):round(2)}",
		"/n": "${record.index}", "remove_fields": "pin",
	}, nil, texts{})
	const header = "EMAIL,price,pin\n"
	runner.Enqueue([]byte(header+"ann@a.org,12345678901234567.89,1\nbo@b.org,,2\n"), texts{"rate": "1.1", updateRecordError: "old"})
	runner.Enqueue([]byte("no,rows\n"), nil)
	bad := [][2]string{
		{header + "a,1,1\na,SECRET,1\n", "row 2: /price: multiply: the value is not a number"},
		{"mail,price,pin\nSECRET,1,1\n", "no field email; did you mean mail?"},
		{"EMAIL;price;pin\na;1;7,77\na;1;7,777\n", `a number in column "pin"`},
	}
	for _, c := range bad {
		runner.Enqueue([]byte(c[0]), texts{"rate": "2"})
	}
	runner.Run()
	good, failed := runner.Output("success"), runner.Output("failure")
	if len(good) != 2 || len(failed) != len(bad) {
		t.Fatalf("got %s and %s", good, failed)
	}
	same(t, "the rows", strings.Fields(string(good[0].Content)), []string{
		`{"EMAIL":"*@a.org","price":13580246791358024.68,"n":1}`, `{"EMAIL":"*@b.org","price":null,"n":2}`,
	})
	same(t, "the counts", good[0].Attributes["record.count"]+good[1].Attributes["record.count"]+good[0].Attributes[updateRecordError], "20")
	for i, c := range bad {
		reason := failed[i].Attributes[updateRecordError]
		if string(failed[i].Content) != c[0] || !strings.Contains(reason, c[1]) || strings.Contains(reason, "SECRET") || strings.Contains(reason, "7,7") {
			t.Errorf("%q failed as %q, with %q", c[0], failed[i].Content, reason)
		}
	}
}

func TestUpdateRecordRenamesByTheWritersSchema(t *testing.T) {
	schema := func(name string) texts {
		return texts{"schema_text": `{"type":"record","name":"r","fields":[{"name":"` + name + `","type":"long"}]}`, "schema_access_strategy": "schema-text-property"}
	}
	runner := csvUpdater(t, texts{"replacement-value-strategy": "record-path-value", "/key": "add(/${column}, 1)"}, schema("id"), schema("key"))
	runner.Enqueue([]byte("id\n1\n"), texts{"column": "id"})
	runner.Enqueue([]byte("id\n1\nSECRET\n"), texts{"column": "id"})
	runner.Enqueue([]byte("id\n1\n"), nil)
	runner.Run()
	good, failed := runner.Output("success"), runner.Output("failure")
	if len(good) != 1 || len(failed) != 2 || strings.TrimSpace(string(good[0].Content)) != `{"key":2}` {
		t.Fatalf("got %s and %s", good, failed)
	}
	if reason := failed[0].Attributes[updateRecordError]; strings.Contains(reason, "SECRET") || !strings.Contains(reason, "field id") {
		t.Errorf("the reader's reason is %q", reason)
	}
}

func TestUpdateRecordRefusedSettings(t *testing.T) {
	for want, properties := range map[string]texts{
		"nothing to do":        {},
		"unknown property":     {"email": "x"},
		"expected":             {"/a[": "x"},
		"names, not paths":     {updateRemoves: "/a"},
		"only in UpdateAttrib": {"/a": "${getStateValue('a')}"},
		"toDate: the date pat": {"/a": "${field.value:toDate('hh:mm')}"},
		"morning from":         {updateStrategy: updateByPath, "/a": "toDate(., 'hh:mm')"},
		"is not supported":     {updateStrategy: updateByPath, "/a": "arrayOf(/b)"},
		"write . for":          {updateStrategy: updateByPath, "/a": "trim('${field.value}')"},
	} {
		if err := csvUpdater(t, properties, nil, texts{}).TryRun(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", properties, err, want)
		}
	}
}
