package routing

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/flowtest"
)

func TestRetryFlowFile(t *testing.T) {
	const count, keeper = "flowfile.retries", "flowfile.retries.uuid"
	inputs := map[string]texts{
		"new": {}, "second": {count: " 1", keeper: flowtest.Name}, "spent": {count: "2", keeper: flowtest.Name},
		"word": {count: "many"}, "foreign": {count: "2", keeper: "other"}, "no limit": {"limit": "x"},
	}
	for _, c := range []struct{ properties, want texts }{
		{texts{"reuse-mode": "reset"}, texts{"word": "retry 1", "foreign": "retry 1"}},
		{texts{"Fail on Non-numerical Overwrite": "true"}, texts{"word": "failure many", "foreign": "failure 2"}},
	} {
		c.properties["maximum-retries"], c.properties["gave.up"] = "${limit:replaceNull(2)}", "on ${filename}"
		c.want["new"], c.want["second"], c.want["spent"], c.want["no limit"] = "retry 1", "retry 2", "retries_exceeded on spent", "failure "
		runner := flowtest.New(t, retryFlowFileSpec, c.properties)
		for name, attributes := range inputs {
			attributes["filename"] = name
			runner.Enqueue(nil, attributes)
		}
		runner.Run()
		got := texts{}
		for _, relationship := range retryFlowFileSpec.Relationships {
			for _, file := range runner.Output(relationship.Name) {
				got[file.Attributes["filename"]] = relationship.Name + " " + file.Attributes[count] + file.Attributes["gave.up"]
				retried := relationship.Name == "retry"
				if (file.Attributes[retryError] == "") != retried || (file.Attributes[keeper] == flowtest.Name) != retried {
					t.Errorf("%s has %v", relationship.Name, file.Attributes)
				}
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%v: %s", c.properties, diff)
		}
	}
}
