package parquet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/levada-flow/levada/flow/record"
)

const (
	// DefaultRowGroupBytes is about what a writer holds in memory.
	DefaultRowGroupBytes = 32 << 20
	// MaxRowGroupBytes keeps a row group within what a reader opens.
	MaxRowGroupBytes = 512 << 20

	// openPagesBytes is shared among the columns' unfinished pages.
	openPagesBytes             = 2 << 20
	minPageBytes, topPageBytes = 4 << 10, 256 << 10
	// maxChunks bounds the footer, which is in memory until the file ends.
	maxChunks = 250_000
)

// WriterOptions say how a file is written. Zero means the default.
type WriterOptions struct {
	// Codec is one of Codecs. The default is snappy.
	Codec string
	// RowGroupBytes is the size, before compression, at which a row group ends.
	RowGroupBytes int64
	// TextColumns are written as text, which holds any value. Case does not
	// matter, nor does a name that the rows lack.
	TextColumns []string
}

// Writer writes one file. After an error it takes no more rows.
type Writer struct {
	out     io.Writer
	file    *pq.GenericWriter[any]
	sink    struct{ io.Writer }
	columns []columnWriter
	err     error

	// group is made anew each time, for its buffers stay as large as the largest value.
	group                  *pq.ConcurrentRowGroupWriter
	groups, pageLimit      int
	groupLimit, groupBytes int64
	one                    [1]pq.Value
}

type columnWriter struct {
	layout
	physical   pq.Kind
	dictionary bool
	// size is that of a value, or of its length, and pageBytes that of the open page's values.
	size, pageBytes int
	buffer          []byte
}

// ordered keeps the order of the columns, which a Group sorts by name.
type ordered struct {
	pq.Group
	fields []pq.Field
}

func (o *ordered) Fields() []pq.Field { return o.fields }

// pageBuffers are small, since each column has at least one.
var pageBuffers = pq.NewChunkBufferPool(minPageBytes)

// NewWriter starts a file. The same rows and options give the same bytes.
func NewWriter(out io.Writer, schema *record.Schema, options WriterOptions) (*Writer, error) {
	count := len(schema.Fields)
	if count == 0 || count > maxColumns {
		return nil, fmt.Errorf("the rows have %d columns, and a Parquet file has from 1 to %d", count, maxColumns)
	}
	codec := compressors[options.Codec]
	if codec == nil {
		return nil, fmt.Errorf("the Parquet codec %q is unknown; use one of %s", options.Codec, strings.Join(Codecs, ", "))
	}
	w := &Writer{out: out, groupLimit: min(options.RowGroupBytes, MaxRowGroupBytes), pageLimit: min(max(openPagesBytes/count, minPageBytes), topPageBytes)}
	if w.sink.Writer = out; w.groupLimit <= 0 {
		w.groupLimit = DefaultRowGroupBytes
	}
	asText := func(i int) bool {
		return slices.ContainsFunc(options.TextColumns, func(name string) bool { return strings.EqualFold(name, schema.Fields[i].Name) })
	}
	about, root := description{Name: schema.Name}, &ordered{}
	var settings []pq.WriterOption
	for _, c := range layOut(schema.Fields, asText) {
		node, stored := c.node, c.node.Type()
		// A wide table's pages are too small to gain from a dictionary.
		dictionary := c.stored == record.String && !c.holdsJSON() && w.pageLimit > minPageBytes
		if dictionary {
			node = pq.Encoded(node, &pq.RLEDictionary)
		} else {
			node = pq.Encoded(node, &pq.Plain)
		}
		// The library's bounds hold whole values, however long, and leave out NaN.
		if kind := stored.Kind(); kind == pq.ByteArray || kind == pq.Float || kind == pq.Double {
			settings = append(settings, pq.SkipPageBounds(c.name))
		}
		size := 4
		if stored.Kind() != pq.ByteArray {
			size = stored.EstimateSize(1)
		}
		w.columns = append(w.columns, columnWriter{layout: c, physical: stored.Kind(), dictionary: dictionary, size: size})
		root.fields = append(root.fields, pq.Group{c.name: pq.Optional(node)}.Fields()...)
		about.Columns = append(about.Columns, describe(c))
	}
	text, err := json.Marshal(about)
	if err != nil {
		return nil, err
	}
	w.file = pq.NewGenericWriter[any](&w.sink, append(settings, pq.NewSchema("schema", root), pq.Compression(codec),
		pq.CreatedBy("levada", "1.0.0", "0"), pq.KeyValueMetadata(schemaKey, string(text)),
		pq.DataPageVersion(1), pq.DataPageStatistics(false), pq.PageBufferSize(w.pageLimit), pq.DictionaryMaxBytes(int64(w.pageLimit/2)),
		pq.ColumnPageBuffers(pageBuffers), pq.WriteBufferSize(0))...)
	return w, nil
}

// Write refuses a value that its column cannot hold with a *ValueError.
func (w *Writer) Write(row record.Row) error {
	if w.err == nil && len(row) != len(w.columns) {
		w.err = fmt.Errorf("the row has %d values for %d columns", len(row), len(w.columns))
	}
	if w.group == nil {
		w.group = w.file.BeginRowGroup()
	}
	for i := 0; i < len(row) && w.err == nil; i++ {
		w.err = w.add(i, row[i])
	}
	if w.groupBytes >= w.groupLimit {
		w.endGroup()
	}
	return w.err
}

func (w *Writer) add(i int, v record.Value) error {
	c, pages, size := &w.columns[i], w.group.ColumnWriters()[i], 1
	if w.one[0] = (pq.Value{}); v.Kind != record.Null {
		stored, ok := c.convert(v)
		if !ok {
			return c.refuse(v)
		}
		if w.one[0], size = stored.Level(0, 1, i), size+c.size; c.physical == pq.ByteArray {
			size += len(stored.ByteArray())
		}
	}
	w.groupBytes += int64(size)
	_, err := pages.WriteRowValues(w.one[:])
	// The library measures a dictionary only when a page ends, and that page only by its indexes.
	if c.pageBytes += size; err == nil && c.dictionary && c.pageBytes >= w.pageLimit {
		c.pageBytes, err = 0, pages.Flush()
	}
	return err
}

func (w *Writer) endGroup() {
	if w.group == nil || w.err != nil {
		return
	}
	if w.groups++; w.groups > pq.MaxRowGroups || w.groups*len(w.columns) > maxChunks {
		w.err = fmt.Errorf("the file would have too many row groups of %d columns; raise row_group_size, or write smaller files", len(w.columns))
		return
	}
	_, w.err = w.group.Commit()
	w.group, w.groupBytes = nil, 0
	for i := range w.columns {
		w.columns[i].pageBytes = 0
	}
}

// Close ends the file. It does not close the underlying stream.
//
// The library's footer is written without its page index. That gives a column
// with no bounds empty ones, and a reader that trusts them would skip rows.
func (w *Writer) Close() error {
	if w.endGroup(); w.err != nil {
		return w.err
	}
	w.sink.Writer = io.Discard
	if err := w.file.Close(); err != nil {
		return err
	}
	about := w.file.File().Metadata()
	for _, group := range about.RowGroups {
		for i := range group.Columns {
			c := &group.Columns[i]
			c.ColumnIndexOffset, c.ColumnIndexLength, c.OffsetIndexOffset, c.OffsetIndexLength = 0, 0, 0, 0
		}
	}
	footer, err := thrift.Marshal(compact, about)
	if err != nil {
		return err
	}
	if len(footer) > maxFooterBytes {
		return fmt.Errorf("the file's footer passes %d MiB; raise row_group_size, or write smaller files", maxFooterBytes>>20)
	}
	if footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...); w.groups == 0 {
		footer = append([]byte(magic), footer...)
	}
	_, err = w.out.Write(footer)
	return err
}
