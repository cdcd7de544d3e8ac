package history_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// oneChange is a change.Source.
type oneChange struct{ c *change.Change }

func (s *oneChange) Read() (c *change.Change, err error) {
	if c, s.c = s.c, nil; c == nil {
		err = io.EOF
	}
	return c, err
}

// A round dies with some of its objects written, and the next process is given fewer batches or more.
func TestRoundIsRepeatedWithOtherBatches(t *testing.T) {
	ctx, db := t.Context(), dbtest.Postgres(t)
	db.Exec(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY)")
	source := must(open.Database(db.URL, dialect.Options{}))
	defer source.Close()
	setup := apply.Setup{Source: source, Run: "run", First: 1}
	for _, table := range must(plan.MakeExport(ctx, must(plan.ParseFor(plan.Values{"follow": {"true"}}, true)), source)).Tables {
		setup.Tables = append(setup.Tables, &apply.Table{Table: table})
	}
	var batches []apply.Batch
	for i, at := range []int{1, 0, 2, 0} {
		number := int64(i + 1)
		logged := &change.Table{Name: setup.Tables[at].Source.Name, Fields: []record.Field{{Name: "id", Kind: record.Int}}}
		batches = append(batches, apply.Batch{Number: number, Open: func() (change.Source, error) {
			return &oneChange{&change.Change{Table: logged, After: record.Row{value.Int(number)}}}, nil
		}})
	}
	for given, want := range map[int][]string{1: {"a 2: 2", "a 2: 4", "b 1: 1", "c 2: 3"}, 4: {"a 1: 2", "a 2: 4", "b 1: 1", "c 1: 3"}} {
		dir, setup := t.TempDir(), setup
		files := history.Files{
			Bucket: must(bucket.Open(ctx, must(bucket.Parse("file://"+filepath.ToSlash(dir))), bucket.Options{})), Format: "avro", Scratch: t.TempDir(),
			Encode: func(out io.Writer, shape *record.Schema, _ []string) (record.Writer, error) {
				return avro.NewWriter(out, shape, avro.WriterOptions{})
			},
		}
		obstacle := filepath.Join(dir, "c")
		must(0, os.WriteFile(obstacle, nil, 0o600))
		if outcome, err := must(history.OpenFiles(ctx, setup, files)).Apply(ctx, batches[:3], nil); err == nil || outcome.Done > 0 {
			t.Fatalf("a round that cannot be written has %d batches done, and the error %v", outcome.Done, err)
		}
		must(0, os.Remove(obstacle))
		setup.Begun = true
		h := must(history.OpenFiles(ctx, setup, files))
		must(h.Apply(ctx, batches[:given], nil))
		if outcome := must(h.Apply(ctx, batches, nil)); outcome.Done != len(batches) {
			t.Errorf("%d batches are done", outcome.Done)
		}
		if got := rowsIn(dir); !slices.Equal(got, want) {
			t.Errorf("given %d batches, the files have %q, want %q", given, got, want)
		}
	}
}

// rowsIn gives the table, the round and the id of each.
func rowsIn(dir string) (rows []string) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*", "changes-*"))) {
		var round int
		must(fmt.Sscanf(filepath.Base(path), "changes-%d", &round))
		file := must(os.Open(path))
		reader := must(avro.NewReader(file))
		for row, err := reader.Read(); err == nil; row, err = reader.Read() {
			rows = append(rows, fmt.Sprintf("%s %d: %d", filepath.Base(filepath.Dir(path)), round, row[0].Int))
		}
		must(0, file.Close())
	}
	return rows
}
