package migration

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/parquet"
	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// The attributes of an export's chunks.
const (
	// TextColumnsAttribute is for the writer's text_columns.
	TextColumnsAttribute = "export.text_columns"
	// ReceiptAttribute has what its upload did, and SetAsideAttribute its rows while it is held.
	ReceiptAttribute  = "export.receipt"
	SetAsideAttribute = "export.setAside"
)

// Part is one object of an export, as the manifest lists it.
type Part struct {
	// Key is relative to the manifest.
	Key    string `json:"key"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// receipt is a line of a journal, which is a stored format.
type receipt struct {
	Part
	// Sum is the rowSum of its rows as the source gave them.
	Sum    uint64           `json:"sum"`
	Mended map[string]int64 `json:"mended,omitempty"`
}

// Chunk is rows on their way to one object.
type Chunk struct {
	receipt
	table *table
	// snapshot is zero unless the export begins a history.
	snapshot history.Snapshot
}

// NewChunk fails for a flowfile that is not of a table's current load.
func (m *Migration) NewChunk(file Attributed, deliveryKey string) (*Chunk, error) {
	t, record := m.tableOf(file)
	if t == nil {
		return nil, errors.New("the flowfile has no rows of this export; wire the flow as levada migrate --print-flow does")
	}
	key := fmt.Sprintf("%s/part-%s.%s", record.Target.Name, deliveryKey, m.Settings.Format)
	return &Chunk{receipt{Part: Part{Key: key}, Mended: map[string]int64{}}, t, record.Followed.Snapshot}, nil
}

// TextColumns is the value of TextColumnsAttribute.
func (c *Chunk) TextColumns() string {
	names := []string{}
	for _, column := range c.table.Wanted.Columns {
		if column.Override != "" {
			names = append(names, column.Name)
		}
	}
	return encode(names)
}

// Receipt is the value of ReceiptAttribute.
func (c *Chunk) Receipt() string { return encode(c.receipt) }

// Copy writes the rows under their names in the export, and under its rules.
func (c *Chunk) Copy(rows record.Reader, create func(*record.Schema) (record.Writer, error)) error {
	shape, menders := c.layOut(rows.Schema())
	out, err := c.snapshot.Writer(shape, create)
	if err != nil {
		return err
	}
	var sum rowSum
	for ; ; c.Rows++ {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
			c.Sum = sum.total
			return out.Close()
		} else if err != nil {
			return err
		}
		sum.add(row)
		for i, mender := range menders {
			for _, rule := range mender.Mend(&row[i]) {
				c.Mended[rule]++
			}
		}
		if err := out.Write(row); err != nil {
			return c.explain(err, shape, row)
		}
	}
}

// layOut gives no menders if the table has no rules.
func (c *Chunk) layOut(read *record.Schema) (shape *record.Schema, menders []*rules.Mender) {
	shape = &record.Schema{Name: read.Name, Fields: slices.Clone(read.Fields)}
	pairs := map[string]plan.Pair{}
	for _, pair := range c.table.Pairs {
		pairs[pair.From.Name] = pair
	}
	for i := range shape.Fields {
		field := &shape.Fields[i]
		pair, planned := pairs[field.Name]
		if planned {
			field.Name = pair.To.Name
		}
		if len(c.table.Rules) > 0 {
			menders = append(menders, rules.NewMender(c.table.Rules, plan.FileColumn(*field, planned && pair.To.NotNull)))
		}
	}
	return shape, menders
}

// explain names the row that Parquet refused, and the ways out in the words of the command.
func (c *Chunk) explain(err error, shape *record.Schema, row record.Row) error {
	place := func(name string) int {
		return slices.IndexFunc(shape.Fields, func(field record.Field) bool { return field.Name == name })
	}
	where := "row " + strconv.FormatInt(c.Rows+1, 10)
	for _, pair := range c.table.Pairs {
		if at := place(pair.To.Name); at >= 0 && slices.Contains(c.table.Identity, pair.From.Name) {
			where += fmt.Sprintf(", %s=%.60s", pair.From.Name, spelling.Printable(string(value.AppendText(nil, row[at]))))
		}
	}
	refused, ofValue := errors.AsType[*parquet.ValueError](err)
	if !ofValue {
		return fmt.Errorf("%s: %w; convert it with --query, or export to another prefix with --format avro, which holds every value", where, err)
	}
	at := slices.IndexFunc(c.table.Pairs, func(pair plan.Pair) bool { return pair.To.Name == refused.Column })
	if at < 0 {
		return fmt.Errorf("%s: %w", where, err)
	}
	name := c.table.Pairs[at].From.Name
	fix := "keep it as text with " + spelling.Flag("type", c.table.Name+"."+spelling.Name(name)+"=text") + " " + spelling.Flag("reload", c.table.Name)
	if rule := rules.Suggest(plan.FileColumn(shape.Fields[place(refused.Column)], slices.Contains(c.table.Identity, name)), row[place(refused.Column)]); rule != "" {
		fix += ", or use --rule " + rule
	}
	return fmt.Errorf("%s: column %s: %s; %s", where, name, refused.Reason, fix)
}

// rowSum is a checksum of rows that does not depend on their order.
type rowSum struct {
	total  uint64
	digest xxhash.Digest
	head   [9]byte
}

func (s *rowSum) add(row record.Row) {
	s.digest.Reset()
	for _, v := range row {
		number, bytes := v.Int, []byte(nil)
		switch v.Kind {
		case record.Null:
			number = 0
		case record.Decimal, record.String, record.Bytes, record.UUID:
			number, bytes = int64(len(v.Bytes)), v.Bytes
		}
		s.head[0] = byte(v.Kind)
		binary.LittleEndian.PutUint64(s.head[1:], uint64(number))
		_, _ = s.digest.Write(s.head[:])
		_, _ = s.digest.Write(bytes)
	}
	s.total += s.digest.Sum64()
}

// SetAside counts a chunk that is to be held, with the commit, and returns the value of SetAsideAttribute.
func (m *Migration) SetAside(store Store, file Attributed) string {
	rows := numberIn(file, "record.count")
	m.Delivered(store, file, Delivery{SetAside: rows, Retried: numberIn(file, SetAsideAttribute)})
	return strconv.FormatInt(rows, 10)
}

func numberIn(file Attributed, attribute string) int64 {
	text, _ := file.Attribute(attribute)
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}
