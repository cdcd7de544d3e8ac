package avro

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// A batch is a container file whose rows are changes to tables.
//
//  1. Its schema is complete, for other programs. But that of thousands of tables
//     is too costly to parse, and JSON cannot hold every name. So the header also
//     describes the tables in Avro's binary encoding, and plans are made from that.
//  2. The description starts with the checksum of the schema, and counts only if
//     that matches: a program may copy it into a file of other rows.
//  3. The header counts the changes, so a batch that is cut between blocks is refused.
const (
	// tablesKey sorts before the schema's key, so a reader knows in time which limit holds.
	tablesKey  = "Levada.tables"
	changesKey = "Levada.changes"
)

// Operations are the symbols of a change's operation.
func Operations() (names []string) {
	for _, label := range envelope().fields[0].labels {
		names = append(names, string(label))
	}
	return names
}

// Change is a row of a batch.
type Change struct {
	// Operation is an index of Operations.
	Operation           uint8
	Table               *Table
	Position, Statement string
	Transaction, Time   int64
	Cascades            bool
	// Before and After are nil, or rows of the Table.
	Before, After record.Row
}

// The schema of a batch, in the parts that surround the branches of before and of after.
const (
	untilBefore = `{"type":"record","name":"change","fields":[` +
		`{"name":"operation","type":{"type":"enum","name":"operation","symbols":["insert","update","delete","truncate","alter","replace"]}},` +
		`{"name":"table","type":"string"},` +
		`{"name":"layout","type":"int"},` +
		`{"name":"position","type":"string"},` +
		`{"name":"transaction","type":"long"},` +
		`{"name":"time","type":{"type":"long","logicalType":"timestamp-micros"}},` +
		`{"name":"cascades","type":"boolean"},` +
		`{"name":"statement","type":["null","string","bytes"]},` +
		`{"name":"before","type":["null"`
	untilAfter = `]},{"name":"after","type":["null"`
	untilEnd   = `]}]}`
)

// envelope is the plan of a batch with no table.
var envelope = sync.OnceValue(func() *plan {
	p, err := compilePlan([]byte(untilBefore + untilAfter + untilEnd))
	if err != nil {
		panic(err)
	}
	return p
})

// declareBatch gives the schema of a batch, and the description of its tables.
// A namespace for each table keeps the names of their types apart.
func declareBatch(tables []*layout) (text, description []byte) {
	size := len(untilBefore + untilAfter + untilEnd)
	for _, table := range tables {
		size += table.headerBytes() - len(table.description)
	}
	text, description = append(make([]byte, 0, size), untilBefore...), make([]byte, crc32.Size)
	for i, table := range tables {
		text = append(fmt.Appendf(text, `,{"namespace":"layout%d",`, i), table.declaration()[1:]...)
		description = append(appendLong(description, int64(len(table.description))), table.description...)
	}
	text = append(text, untilAfter...)
	for i, table := range tables {
		text = fmt.Appendf(text, `,"layout%d.%s"`, i, table.recordName)
	}
	text = append(text, untilEnd...)
	binary.BigEndian.PutUint32(description, crc32.ChecksumIEEE(text))
	return text, description
}

func describes(description, text []byte) bool {
	return len(description) >= crc32.Size && binary.BigEndian.Uint32(description) == crc32.ChecksumIEEE(text)
}

func compileBatch(description []byte) (*plan, error) {
	empty := envelope()
	p := &plan{batch: true, schema: record.Schema{Name: empty.schema.Name, Fields: slices.Clone(empty.schema.Fields)}}
	rows := &node{op: opUnion, children: []*node{nullNode}}
	for d, room := (decoder{data: description[crc32.Size:]}), maxBatchColumns; d.at < len(d.data); {
		one := d.take(d.long())
		if d.err != nil {
			return nil, d.err
		}
		table, err := layoutFor(one, room)
		if err != nil {
			return nil, err
		}
		room -= table.weight()
		p.tables, rows.children = append(p.tables, table), append(rows.children, table.row)
	}
	rows.max = int64(len(p.tables))
	before := len(empty.fields) - 2
	p.fields = append(slices.Clone(empty.fields[:before]), rows, rows)
	p.root = &node{op: opRecord, children: p.fields, labels: empty.root.labels}
	for i := before; i < len(p.fields); i++ {
		p.schema.Fields[i].Kind, p.schema.Fields[i].SQLType = record.String, rowfile.JSONType
	}
	return p, nil
}
