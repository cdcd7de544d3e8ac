package definition

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow"
)

const everyKey = `$schema: levada.schema.json
name: copy
description: "#{ means nothing here"
parameters:
  url: {default: "db://u:hunter2@h", secret: true, description: where}
  tasks: 2
repository: {compression: zstd, zstd_level: 3, min_free_disk: 1 GB, provenance_size: 1MiB, provenance_age: 2 days}
x-common: &common {type: Step, concurrency: 9}
services:
  pool: {type: Pool, properties: {Connection URL: "#{url}"}}
processors:
  a:
    <<: *common
    schedule: 0 2 * * *
    concurrency: "#{tasks}"
    penalty: 0
    yield: 5 secs
    retry: {attempts: 3, backoff: 1s, max_backoff: 1m}
    hold: success
    properties: {text: 007, query: no, Max Rows: 10, columns: [id, "a,b"]}
  b: {type: Step, terminate: [success], properties: null}
connections:
  - from: a
    to: b
    name: queue
    relationships: [success]
    backpressure: {count: 0, size: 2KiB}
    prioritizer: fifo
    expiration: 1h
    ordered: True
`

func TestEveryKey(t *testing.T) {
	want := &flow.Definition{
		Name: "copy", Secrets: []string{"db://u:hunter2@h"},
		Repository: flow.RepositorySettings{Compression: "zstd", ZstdLevel: 3, MinFreeDisk: 1 << 30, ProvenanceSize: 1 << 20, ProvenanceAge: 48 * time.Hour},
		Services:   []flow.ServiceDefinition{{Name: "pool", Type: "Pool", Properties: map[string]string{"Connection URL": "db://u:hunter2@h"}}},
		Processors: []flow.ProcessorDefinition{
			{
				Name: "a", Type: "Step", Schedule: "0 2 * * *", Concurrency: 2, Penalty: time.Nanosecond, Yield: 5 * time.Second,
				Retry: flow.Retry{Attempts: 3, Backoff: time.Second, MaxBackoff: time.Minute}, Hold: []string{"success"},
				Properties: map[string]string{"text": "007", "query": "no", "Max Rows": "10", "columns": `["id","a,b"]`},
			},
			{Name: "b", Type: "Step", Terminate: []string{"success"}, Properties: map[string]string{}},
		},
		Connections: []flow.Connection{{
			Name: "queue", From: "a", To: "b", Relationships: []string{"success"},
			Backpressure: flow.Backpressure{Count: -1, Size: 2048}, Prioritizer: "fifo", Expiration: time.Hour, Ordered: true,
		}},
	}
	if diff := cmp.Diff(want, mustLoad(t, everyKey)); diff != "" {
		t.Error(diff)
	}
}

// A repository refuses a flow of another name, and files get renamed.
func TestTheNameIsNotTheFiles(t *testing.T) {
	if name := mustLoad(t, step).Name; name != "" {
		t.Errorf("a flow without a name is named %q", name)
	}
}

func TestOneMistakeIsOneError(t *testing.T) {
	for name, c := range map[string]struct{ content, at, part string }{
		"no mapping":          {"- a\n", "1:1", "a flow file has keys such as processors"},
		"no processors":       {"name: a\n", "", "the flow has no processors"},
		"misspelt section":    {"processor" + step[len("processors"):], "1:1", `did you mean "processors"?`},
		"list for a mapping":  {"processors: [{type: Step}]\n", "1:13", `expected "key: value" pairs, not a list`},
		"misspelt type":       {"processors: {a: {type: Setp, terminate: success, properties: {rows: 1}}}\n", "1:24", `did you mean "Step"?`},
		"misspelt property":   {step + "      colums: [a]\n", "6:7", `did you mean "columns"?`},
		"indented too little": {step + "    rows: 1\n", "6:5", "put it under properties"},
		"indented too much":   {step + "      concurrency: 2\n", "6:7", "belongs beside properties"},
		"list for a value":    {step + "      rows: [1]\n", "6:13", "expected a single value, not a list"},
		"bad value":           {step + "      Max Rows: ten\n", "6:17", `"ten" must be a whole number`},
		"after wide letters":  {"processors: {größe: {type: Step, terminate: success, yield: x}}\n", "1:61", "must be a duration"},
		"bad expression":      {step + "      query: ${a:trimm()}\n", "6:14", `did you mean "trim"?`},
		"zero":                {step + "    concurrency: 0\n", "6:18", "must be more than zero"},
		"repeated key":        {step + "      rows: 1\n      rows: 2\n", "7:7", "already on line 6"},
		"two spellings":       {step + "      Max Rows: 1\n      rows: 2\n", "7:13", "are the same property"},
		"a mark":              {"processors: {a: {type: Script, unsupported: [no scripts]}}\n", "1:46", "not converted from NiFi: no scripts"},
		"a mark's bare key":   {"processors: {a: {type: Script, unsupported: []}}\n", "1:24", `"Script"`},
		"no-break indent":     {step + "\u00a0\u00a0b: x\n", "6:1", "not no-break spaces"},
	} {
		t.Run(name, func(t *testing.T) { wantOneError(t, c.content, c.at, c.part) })
	}
}
