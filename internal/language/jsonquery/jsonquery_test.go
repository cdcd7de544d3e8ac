package jsonquery

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

const shop = "\ufeff" + ` { "z": 1, "order-id": 12345678901234567890.10, "é": "a\u00e9\n", "7": null,
 "items": [ {"n": "x", "price": 1.50, "tags": []}, {"price": 20, "n": "y"} , 3e400 ], "by": {"b": {"n": 2}, "a": {"n": 1}} }`

func TestFind(t *testing.T) {
	for path, want := range map[string]string{
		"$.order-id": "12345678901234567890.10", "$['é']": "aé\n", "z": "1", "$.7": "null", "$.items.[0].price": "1.50",
		"$.items[1]": `{"price":20,"n":"y"}`, "$.items[-1]": "3e400", "$.items.length()": "3", "$.items[-3].tags.length()": "0",
		"$.by.*": `[{"n":2},{"n":1}]`, "$.by.*.n": "[2,1]", "$..n": `["x","y",2,1]`, "$.items[1,0].n": `["y","x"]`, "$.items[1:].n": `["y"]`,
		"$.items[?(@.price > 1.5)].n": `["y"]`, "$.items[?(@.n == 'a.b')]": "[]", "$.items[?(@.n == 'x' && @.price < 2)].price": "[1.50]",
		"$.9007199254740993": "missing", "$.items[?(@.price >= 9007199254740991)].n": "[]",
		"$.nothing": "missing", "$.z.deeper": "missing", "$.items[3]": "missing", "$.items[-4]": "missing", "$.by[0]": "missing",
	} {
		compiled, err := Compile(path)
		if err != nil {
			t.Fatal(err)
		}
		found, err := compiled.Find([]byte(shop))
		got := "missing"
		if found != nil {
			got = Text(found)
		}
		if err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestPathsThatAreRefused(t *testing.T) {
	for _, path := range []string{"", "$.a[", "$.a.max()", "$[?(@.a =~ /x/)]", "$[?(@.a in ['x'])]", "$['a','b']", "$..a.length()", "$[?(@.id == 9007199254740993)]", strings.Repeat("a.", 600) + "a"} {
		if _, err := Compile(path); err == nil {
			t.Errorf("%q compiles", path)
		}
	}
}

func TestBadDocuments(t *testing.T) {
	for _, c := range []struct{ path, document, want string }{
		{"$.a", ``, "empty"}, {"$.a", `{"a": 1, "b": [}`, "at byte 15"}, {"$.a", `{"a": 1`, "not JSON"}, {"$.a", "{\"a\": \"\xe9\"}", "UTF-8"},
		{"$.a", "{\"a\": 1}\n{\"a\": 2}", "JSON lines"}, {"$..a", "{} 1", "JSON lines"},
		{"$.a", `{"a": 1, "a": 2}`, "twice"}, {"$..a", `{"a": 1, "a": 2}`, "twice"},
		{"$.a", strings.Repeat("[", 20000), "depth"}, {"$..a", strings.Repeat("[", 300), "deeper than 200"},
		{"$.a", `["` + strings.Repeat("x", MaxValue) + `"]`, "limit of 16 MiB"},
		{"$..a", `"` + strings.Repeat("x", maxSearched) + `"`, "larger than 4 MiB"},
		{"$..a", strings.Repeat("[", 160) + strings.Repeat("0,", maxValues/20), "too many values"},
	} {
		path, _ := Compile(c.path)
		if _, err := path.Find([]byte(c.document)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %.30q: got %v, want %q", c.path, c.document, err, c.want)
		}
	}
}

// split resumes before every item.
func split(path *Path, document []byte) (items array, err error) {
	path, content, err := path.Gathered(bytes.NewReader(document))
	if err != nil {
		return items, err
	}
	mark, err := path.Survey(content)
	for err == nil && mark.Index < mark.Count {
		var reader *Items
		var item jsontext.Value
		if reader, err = Resume(content, mark); err == nil {
			item, err = reader.Next()
			mark, _ = reader.Mark, items.add(item)
		}
	}
	return items, err
}

// Streaming, searching and splitting are three ways to the same answer.
func FuzzFind(f *testing.F) {
	for _, path := range []string{"$.items", "$.items[*]", "$.*", "$.by.*", "$..n", "$.items[0].tags", "$.items[1].n", "$.z", "$.items.length()"} {
		f.Add(path, []byte(shop))
	}
	f.Add("$", []byte(`[1,22,"a" , [ ]]`))
	f.Fuzz(func(t *testing.T, source string, document []byte) {
		path, err := Compile(source)
		if err != nil || strings.Count(source, "..") > 2 {
			return
		}
		found, err := path.Find(document)
		if err != nil || found == nil {
			return
		}
		if searched, err := path.search(openStream(io.Reader(bytes.NewReader(document)))); err == nil && Text(searched) != Text(found) {
			t.Errorf("streamed %s, but searched %s", found, searched)
		}
		if items, err := split(path, document); found.Kind() == '[' && (err != nil || Text(items.value()) != Text(found)) {
			t.Errorf("found %s, but split %s, %v", found, items.value(), err)
		} else if found.Kind() != '[' && err == nil {
			t.Errorf("%s was split", found)
		}
	})
}
