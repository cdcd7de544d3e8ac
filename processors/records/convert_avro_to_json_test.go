package records

import (
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
)

func TestConvertAvroToJSON(t *testing.T) {
	const one, two = `{"n":9007199254740993}`, `{"n":2}`
	for _, c := range []struct {
		container, wrap string
		want            []string
	}{
		{"array", "false", []string{"[]", one + "\n", "[" + one + "," + two + "]"}},
		{"array", "true", []string{"[]", "[" + one + "]", "[" + one + "," + two + "]"}},
		{"none", "true", []string{"", one + "\n", one + "\n" + two + "\n"}},
	} {
		r := flowtest.New(t, convertAvroToJSONSpec, texts{"JSON container options": c.container, "Wrap Single Record": c.wrap})
		for rows := range 3 {
			r.Enqueue(fileOfInts(t, []int64{1<<53 + 1, 2}[:rows]...), nil)
		}
		r.Enqueue([]byte("no Avro"), texts{"why": "malformed Avro"})
		r.Enqueue(fileOfInts(t, 1), texts{"record.count": "2", "why": "truncated"})
		r.Run()
		var got []string
		for _, file := range r.Output("success") {
			got = append(got, string(file.Content))
			same(t, "mime.type", file.Attributes["mime.type"], "application/json")
		}
		same(t, "JSON", got, c.want)
		failuresMention(t, r, convertError, 2)
	}
}
