package parquet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/levada-flow/levada/flow/record"
)

const (
	// DefaultRowGroupBytes is about what a writer holds in memory.
	DefaultRowGroupBytes = 32 << 20
	// MaxRowGroupBytes keeps a row group within what a reader opens.
	MaxRowGroupBytes = 512 << 20

	// openPagesBytes is shared among the columns' unfinished pages.
	openPagesBytes             = 4 << 20
	minPageBytes, topPageBytes = 8 << 10, 512 << 10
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
	offset  int64
	codec   compress.Codec
	columns []columnWriter
	footer  format.FileMetaData
	err     error

	groupLimit, groupBytes, groupRows int64
	pageLimit                         int
	levels, page, packed              []byte
}

// columnWriter holds one column of a row group.
type columnWriter struct {
	layout
	// The open page has a byte in present for each row, and count values.
	present, values []byte
	count           int
	chunk
}

// chunk is the finished pages of a column, and what the footer says of them.
type chunk struct {
	pieces                  [][]byte
	packedSize, size, nulls int64
	// least and most bound a column that is stored as integers.
	least, most int64
}

var emptyChunk = chunk{least: math.MaxInt64, most: math.MinInt64}

// NewWriter starts a file. The same rows and options give the same bytes.
func NewWriter(out io.Writer, schema *record.Schema, options WriterOptions) (*Writer, error) {
	count := len(schema.Fields)
	if count == 0 || count > maxColumns {
		return nil, fmt.Errorf("the rows have %d columns, and a Parquet file has from 1 to %d", count, maxColumns)
	}
	w := &Writer{out: out, codec: compressors[options.Codec], groupLimit: min(options.RowGroupBytes, MaxRowGroupBytes)}
	if w.codec == nil {
		return nil, fmt.Errorf("the Parquet codec %q is unknown; use one of %s", options.Codec, strings.Join(Codecs, ", "))
	}
	if w.groupLimit <= 0 {
		w.groupLimit = DefaultRowGroupBytes
	}
	w.pageLimit = min(max(openPagesBytes/count, minPageBytes), topPageBytes)
	w.footer = format.FileMetaData{Version: 1, CreatedBy: "levada version 1.0.0 (build 0)", RowGroups: []format.RowGroup{}}
	w.footer.Schema = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(count))}}
	asText := func(i int) bool {
		return slices.ContainsFunc(options.TextColumns, func(name string) bool { return strings.EqualFold(name, schema.Fields[i].Name) })
	}
	about := description{Name: schema.Name}
	for _, c := range layOut(schema.Fields, asText) {
		w.columns = append(w.columns, columnWriter{layout: c, chunk: emptyChunk})
		w.footer.Schema = append(w.footer.Schema, c.element)
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
		about.Columns = append(about.Columns, describe(c))
	}
	text, err := json.Marshal(about)
	if err != nil {
		return nil, err
	}
	w.footer.KeyValueMetadata = []format.KeyValue{{Key: schemaKey, Value: string(text)}}
	w.emit([]byte(magic))
	return w, w.err
}

// Write refuses a value that its column cannot hold with a *ValueError.
func (w *Writer) Write(row record.Row) error {
	if w.err == nil && len(row) != len(w.columns) {
		w.err = fmt.Errorf("the row has %d values for %d columns", len(row), len(w.columns))
	}
	for i := 0; i < len(row) && w.err == nil; i++ {
		c := &w.columns[i]
		before := len(c.values)
		switch {
		case row[i].Kind == record.Null:
			c.present = append(c.present, 0)
		case c.add(row[i]):
			c.present = append(c.present, 1)
			c.count++
		default:
			w.err = c.refuse(row[i])
			return w.err
		}
		w.groupBytes += int64(1 + len(c.values) - before)
		if len(c.present)+len(c.values) >= w.pageLimit {
			w.endPage(c)
		}
	}
	if w.groupRows++; w.groupBytes >= w.groupLimit {
		w.endGroup()
	}
	return w.err
}

var presence = rle.Encoding{BitWidth: 1}

// endPage makes a page of the first version, which every reader knows.
func (w *Writer) endPage(c *columnWriter) {
	if len(c.present) == 0 || w.err != nil {
		return
	}
	if w.levels, w.err = presence.EncodeLevels(w.levels, c.present); w.err != nil {
		return
	}
	w.page = append(append(binary.LittleEndian.AppendUint32(w.page, uint32(len(w.levels))), w.levels...), c.values...)
	nulls := int64(len(c.present) - c.count)
	about := format.DataPageHeader{
		NumValues: int32(len(c.present)), Statistics: format.Statistics{NullCount: nulls},
		Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	}
	if c.present, c.values, c.count = c.present[:0], c.values[:0], 0; cap(c.values) > 2*w.pageLimit {
		c.values = nil
	}
	if w.packed, w.err = w.codec.Encode(w.packed[:cap(w.packed)], w.page); w.err != nil {
		return
	}
	var header []byte
	header, w.err = thrift.Marshal(compact, &format.PageHeader{
		Type: format.DataPage, UncompressedPageSize: int32(len(w.page)), CompressedPageSize: int32(len(w.packed)),
		CRC: int32(crc32.ChecksumIEEE(w.packed)), DataPageHeader: thrift.New(about),
	})
	c.pieces = append(c.pieces, slices.Concat(header, w.packed))
	c.size += int64(len(header) + len(w.page))
	c.packedSize += int64(len(header) + len(w.packed))
	c.nulls += nulls
	w.page, w.packed = reuse(w.page), reuse(w.packed)
}

func (w *Writer) endGroup() {
	if w.groupRows == 0 {
		return
	}
	group := format.RowGroup{NumRows: w.groupRows, FileOffset: w.offset, Ordinal: int16(len(w.footer.RowGroups))}
	group.Columns = make([]format.ColumnChunk, len(w.columns))
	for i := range w.columns {
		c := &w.columns[i]
		w.endPage(c)
		about := format.ColumnMetaData{
			Type: c.element.Type.V, Encoding: []format.Encoding{format.Plain, format.RLE}, PathInSchema: []string{c.element.Name},
			Codec: w.codec.CompressionCodec(), NumValues: w.groupRows, DataPageOffset: w.offset,
			TotalUncompressedSize: c.size, TotalCompressedSize: c.packedSize, Statistics: format.Statistics{NullCount: c.nulls},
		}
		if c.least <= c.most {
			about.Statistics.MinValue, about.Statistics.MaxValue = c.appendInteger(nil, c.least), c.appendInteger(nil, c.most)
		}
		group.Columns[i].MetaData = about
		group.TotalByteSize += c.size
		group.TotalCompressedSize += c.packedSize
		for _, piece := range c.pieces {
			w.emit(piece)
		}
		c.chunk = emptyChunk
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += w.groupRows
	w.groupRows, w.groupBytes = 0, 0
	if w.err == nil && (len(w.footer.RowGroups) > math.MaxInt16 || len(w.footer.RowGroups)*len(w.columns) > maxChunks) {
		w.err = fmt.Errorf("the file would have too many row groups of %d columns; raise row_group_size, or write smaller files", len(w.columns))
	}
}

// maxChunks bounds the footer, which is in memory until the file ends.
const maxChunks = 250_000

func (w *Writer) emit(piece []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(piece)
		w.offset += int64(len(piece))
	}
}

// Close ends the file. It does not close the underlying stream.
func (w *Writer) Close() error {
	if w.endGroup(); w.err != nil {
		return w.err
	}
	footer, err := thrift.Marshal(compact, &w.footer)
	if err != nil {
		return err
	}
	if len(footer) > maxFooterBytes {
		return fmt.Errorf("the file's footer passes %d MiB; raise row_group_size, or write smaller files", maxFooterBytes>>20)
	}
	w.emit(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return w.err
}
