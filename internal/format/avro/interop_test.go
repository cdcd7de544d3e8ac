package avro

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// tool is an independent implementation of Avro.
type tool struct {
	t       *testing.T
	command []string
}

// require skips the test unless a tool is there, except under CI=true.
func require(t *testing.T, err error, packages string) {
	t.Helper()
	if err == nil {
		return
	}
	report := t.Skipf
	if os.Getenv("CI") == "true" {
		report = t.Fatalf
	}
	report("an independent Avro reader is missing (%v); run: apt-get install %s", err, packages)
}

func python(t *testing.T) tool {
	t.Helper()
	const debians = "/usr/bin/python3" // another on the PATH would not see Debian's modules
	require(t, exec.Command(debians, "-c", "import avro, snappy, zstandard").Run(), "python3-avro python3-snappy python3-zstandard")
	return tool{t, []string{debians, "testdata/peer.py"}}
}

func avroBin(t *testing.T, name string) tool {
	t.Helper()
	path, err := exec.LookPath(name)
	require(t, err, "avro-bin")
	return tool{t, []string{path}}
}

// lines runs the tool. Whatever it says on standard error is a failure, for
// avrocat can end with status 0 after one.
func (x tool) lines(arguments ...string) []string {
	x.t.Helper()
	var complaints bytes.Buffer
	command := exec.CommandContext(x.t.Context(), x.command[0], slices.Concat(x.command[1:], arguments)...)
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil || complaints.Len() > 0 {
		x.t.Fatalf("%s: %v\n%s", command, err, &complaints)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func save(t *testing.T, file []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.avro")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func saveSplits(t *testing.T, file []byte, rows int64) (paths []string) {
	t.Helper()
	for _, p := range must(split(file, SplitOptions{Rows: rows})) {
		paths = append(paths, save(t, p.Bytes()))
	}
	return paths
}

func same(t *testing.T, what string, got, want []string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func golden(name string) []string {
	return strings.Split(strings.TrimSuffix(string(must(os.ReadFile("testdata/"+name))), "\n"), "\n")
}

func TestPythonReadsOurFilesAndSplits(t *testing.T) {
	peer, want := python(t), golden("edges.python.txt")
	schema, rows := edges()
	for _, codec := range Codecs {
		file := write(t, schema, codec, rows)
		got := peer.lines(slices.Concat([]string{"read", save(t, file)}, saveSplits(t, file, 5))...)
		same(t, codec, got, slices.Concat(want, want))
	}
}

func TestAvrocatReadsOurFilesAndSplits(t *testing.T) {
	avrocat, want := avroBin(t, "avrocat"), golden("edges.avrocat.txt")
	schema, rows := edges()
	// It has no zstd, its JSON has no infinity or NaN, and it prints bytes only up to a NUL.
	rows[2][3], rows[1][4], rows[0][9] = rows[0][3], rows[0][4], value.Text("é😀")
	rows = rows[:5]
	for _, codec := range []string{"none", "deflate", "snappy"} {
		file := write(t, schema, codec, rows)
		same(t, codec, avrocat.lines(save(t, file)), want)
		var got []string
		for _, path := range saveSplits(t, file, 2) {
			got = append(got, avrocat.lines(path)...)
		}
		same(t, codec+" splits", got, want)
	}
}

func TestPythonReadsSharedBlocksAndSplicedValues(t *testing.T) {
	peer := python(t)
	schema := &record.Schema{Fields: []record.Field{{Name: "text", Kind: record.String}}}
	var rows []record.Row
	var want []string
	for i := range 300 {
		text := strings.Repeat(fmt.Sprint(i, " "), 200)
		if i == 200 {
			text = strings.Repeat(text, 300)
		}
		rows, want = append(rows, record.Row{value.Text(text)}), append(want, "'"+text+"'")
	}
	for _, codec := range Codecs {
		if got := peer.lines(append([]string{"read"}, saveSplits(t, write(t, schema, codec, rows), 250)...)...); !slices.Equal(got, want) {
			t.Errorf("%s: its %d rows are not ours", codec, len(got))
		}
	}
}

// nestedRows are those that peer.py writes.
func nestedRows() (rows []string) {
	for i := range 40 {
		home := fmt.Sprintf(`text {"street":"%d \"Rua\" é","kind":"FLAT","tags":{"a":[%[1]d,-1],"":[]}}`, i)
		rows = append(rows, strings.Join([]string{
			fmt.Sprint("integer ", i), home, []string{"null", home}[i%2], "text HOUSE", `text {"flag":true}`,
			[]string{"null", "text text", "float64 1.5", "text [null,null]"}[i%4],
			`text {"n":1,"next":{"n":2,"next":null}}`, "bytes \x00\xff\x10", "float32 0.25", "decimal -1234.56", "decimal 0.001",
			"date 1969-12-31", "time 01:02:03.004", "time 23:59:59.999999",
			"instant 2020-02-29 12:00:00.123+00:00", "instant 2020-02-29 12:00:00.123456+00:00", "uuid a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
		}, "|"))
	}
	return rows
}

func TestWeReadAndSplitPythonsFiles(t *testing.T) {
	peer, dir := python(t), t.TempDir()
	codecs := []string{"null", "deflate", "snappy", "zstandard", "bzip2"}
	peer.lines(append([]string{"write", dir}, codecs...)...)
	for _, codec := range codecs {
		path := filepath.Join(dir, codec+".avro")
		file := must(os.ReadFile(path))
		same(t, codec, must(read(file)), nestedRows())
		got := peer.lines(append([]string{"read", path}, saveSplits(t, file, 13)...)...)
		same(t, codec+" splits", got[40:], got[:40])
	}
}

func TestWeReadAndSplitAvromodsFiles(t *testing.T) {
	avromod, avrocat := avroBin(t, "avromod"), avroBin(t, "avrocat")
	const schema = `{"type":"record","name":"Tree","namespace":"org.example","fields":[
		{"name":"tag","type":{"type":"enum","name":"Tag","symbols":["A","B"]}},
		{"name":"marks","type":{"type":"map","values":{"type":"fixed","name":"Mark","size":2}}},
		{"name":"children","type":{"type":"array","items":["Tag","Tree"]}}]}`
	row := long(1) + long(1) + counted("k") + "hi" + long(0) + long(2) + long(0) + long(1) + long(1) + long(0) + long(0) + long(0) + long(0)
	want := slices.Repeat([]string{`text B|text {"k":"aGk="}|text ["B",{"tag":"A","marks":{},"children":[]}]`}, 100)
	original := save(t, fileOf(schema, codecNone, 100, strings.Repeat(row, 100)))
	for _, codec := range []string{"null", "deflate", "snappy"} {
		path := filepath.Join(t.TempDir(), "theirs.avro")
		avromod.lines("--codec="+codec, "--block-size=400", original, path)
		file := must(os.ReadFile(path))
		same(t, codec, must(read(file)), want)
		var got []string
		for _, path := range saveSplits(t, file, 45) {
			got = append(got, avrocat.lines(path)...)
		}
		same(t, codec+" splits", got, avrocat.lines(original))
	}
}
