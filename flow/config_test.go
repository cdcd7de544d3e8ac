package flow

import (
	"fmt"
	"strings"
	"testing"
)

var everyType = []Property{
	{Name: "text", Expression: true},
	{Name: "plain"},
	{Name: "needed", Required: true, Default: "x", Expression: true},
	{Name: "rows", Aliases: []string{"Max Rows", "esql-max-rows"}, Type: Integer, Default: "7", Expression: true},
	{Name: "size", Type: Size},
	{Name: "wait", Type: Duration},
	{Name: "flag", Type: Boolean},
	{Name: "pin", Type: Integer, Secret: true},
	{Name: "list", Type: List, Expression: true},
	{Name: "mode", Type: Choice, Choices: []string{"insert_ignore", "fail"}, ChoiceAliases: map[string]string{"Fail on Unmatched": "fail"}},
}

// configured gives the settings as they are for a flowfile whose attribute n is 3, and csv "a,b".
func configured(key, value string) (Config, error) {
	var c compiler
	config, sound := c.configure(nil, everyType, &Property{Name: "set.*", Expression: true}, map[string]string{key: value})
	if !sound {
		return config, c.problems
	}
	file := newFlowFile("test")
	file.Set("n", "3")
	file.Set("csv", "a,b")
	return config.For(file)
}

func TestConfigValues(t *testing.T) {
	rows := func(c Config) any { return fmt.Sprint(c.Int("rows"), c.IsSet("rows")) }
	list := func(c Config) any { return strings.Join(c.List("list"), "|") }
	mode := func(c Config) any { return c.Text("mode") }
	for _, c := range []struct {
		key, value string
		get        func(Config) any
		want       string
	}{
		{"rows", "", rows, "7 false"},
		{"Max Rows", "0", rows, "0 true"},
		{"max_rows", "1", rows, "1 true"},
		{"esql-max-rows", "${n:plus(1)}", rows, "4 true"},
		{"text", "$${n}", func(c Config) any { return c.Text("text") }, "${n}"},
		{"plain", "${n}", func(c Config) any { return c.Text("plain") }, "${n}"},
		{"size", "1 KB", func(c Config) any { return c.Int("size") }, "1024"},
		{"wait", "2 mins", func(c Config) any { return c.Duration("wait") }, "2m0s"},
		{"flag", "TRUE", func(c Config) any { return c.Bool("flag") }, "true"},
		{"mode", "INSERT-IGNORE", mode, "insert_ignore"},
		{"mode", "Fail on Unmatched", mode, "fail"},
		{"list", ` a, "b,c",f(1, 2),, `, list, `a|"b,c"|f(1, 2)`},
		{"list", "${csv},c", list, "a|b|c"},
		{"list", `["${csv}", "c"]`, list, "a,b|c"},
		{"set.x", "${n}", func(c Config) any { return c.Dynamic() }, "map[set.x:3]"},
	} {
		config, err := configured(c.key, c.value)
		if err != nil {
			t.Errorf("%s: %s: %v", c.key, c.value, err)
		} else if got := fmt.Sprint(c.get(config)); got != c.want {
			t.Errorf("%s: %s gives %s, want %s", c.key, c.value, got, c.want)
		}
	}
}

func TestConfigErrors(t *testing.T) {
	for _, c := range [][3]string{
		{"rows", "-1", `"-1" must be a whole number`},
		{"rows", "${csv}", `property rows: "a,b" must be a whole number`},
		{"rows", "${missing}", `property rows: "" must be a whole number`},
		{"needed", "${missing}", "property needed: ${missing} gives no text"},
		{"text", "${n:divide(0)}", "property text: divide: division by zero"},
		{"size", "${n}", "does not take Expression Language"},
		{"flag", "yes", "must be true or false"},
		{"mode", "fial", `did you mean "fail"?`},
		{"pin", "12x", "pin: the value must be a whole number"},
	} {
		if _, err := configured(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: %s gives %v, want an error with %q", c[0], c[1], err, c[2])
		}
	}
}
