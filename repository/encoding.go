package repository

import (
	"iter"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Records are in the Protocol Buffers wire format. A zero field is left out and
// an unknown one is skipped, so a later release can add what an older one may
// ignore. A field's number is never used for anything else.
const (
	fileID         = 1
	fileKey        = 2
	fileAttributes = 3 // names and values in turn, each after its length
	fileContent    = 4 // claim, offset and length in turn, as varints
	fileSeconds    = 5 // since the zero time
	fileNanos      = 6
	fileBatches    = 7 // varints
	fileChildren   = 8
	fileRetries    = 9
	fileOrigin     = 10
	fileCursors    = 11 // as fileAttributes
)

var zeroTimeUnix = time.Time{}.Unix()

func appendNumber(dst []byte, number protowire.Number, value uint64) []byte {
	if value == 0 {
		return dst
	}
	return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.VarintType), value)
}

func appendBytes[T string | []byte](dst []byte, number protowire.Number, value T) []byte {
	if len(value) == 0 {
		return dst
	}
	dst = protowire.AppendTag(dst, number, protowire.BytesType)
	return append(protowire.AppendVarint(dst, uint64(len(value))), value...)
}

func appendID(dst []byte, number protowire.Number, id *[16]byte) []byte {
	if *id == [16]byte{} {
		return dst
	}
	return appendBytes(dst, number, id[:])
}

// field is a varint or a string of bytes, whichever was stored.
type field struct {
	value uint64
	bytes []byte
}

// decoder walks encoded data, and remembers whether any was malformed.
type decoder struct{ malformed bool }

func (d *decoder) skip(data []byte, n int) []byte {
	if n < 0 {
		d.malformed = true
		return nil
	}
	return data[n:]
}

func (d *decoder) varint(data *[]byte) uint64 {
	value, n := protowire.ConsumeVarint(*data)
	*data = d.skip(*data, n)
	return value
}

func (d *decoder) bytes(data *[]byte) []byte {
	value, n := protowire.ConsumeBytes(*data)
	*data = d.skip(*data, n)
	return value
}

func (d *decoder) fields(data []byte) iter.Seq2[protowire.Number, field] {
	return func(yield func(protowire.Number, field) bool) {
		for len(data) > 0 {
			number, kind, n := protowire.ConsumeTag(data)
			data = d.skip(data, n)
			var f field
			switch kind {
			case protowire.VarintType:
				f.value = d.varint(&data)
			case protowire.BytesType:
				f.bytes = d.bytes(&data)
			default:
				data = d.skip(data, protowire.ConsumeFieldValue(number, kind, data))
			}
			if d.malformed || !yield(number, f) {
				return
			}
		}
	}
}

// encodeNumbers makes a record whose fields 1, 2 and so on are signed numbers.
func encodeNumbers(numbers ...int64) []byte {
	data := make([]byte, 0, 11*len(numbers)+4)
	for i, number := range numbers {
		data = appendNumber(data, protowire.Number(i+1), protowire.EncodeZigZag(number))
	}
	return data
}

func decodeNumbers(data []byte, numbers ...*int64) error {
	var d decoder
	for number, f := range d.fields(data) {
		if int(number) <= len(numbers) {
			*numbers[number-1] = protowire.DecodeZigZag(f.value)
		}
	}
	return d.err("a count")
}

func (d *decoder) err(what string) error {
	if d.malformed {
		return corrupt("the record of %s is malformed", what)
	}
	return nil
}

// fileEncoder keeps the buffer in which nested fields are put together.
type fileEncoder struct{ nested []byte }

func (e *fileEncoder) append(dst []byte, file *FlowFile) []byte {
	dst = appendID(dst, fileID, &file.ID)
	dst = appendID(dst, fileKey, &file.Key)
	dst = appendBytes(dst, fileAttributes, e.pairs(file.Attributes))
	e.nested = e.nested[:0]
	for _, extent := range file.Content {
		e.varints(extent.Claim, uint64(extent.Offset), uint64(extent.Length))
	}
	dst = appendBytes(dst, fileContent, e.nested)
	dst = appendNumber(dst, fileSeconds, uint64(file.Entered.Unix()-zeroTimeUnix))
	dst = appendNumber(dst, fileNanos, uint64(file.Entered.Nanosecond()))
	e.nested = e.nested[:0]
	e.varints(file.Batches...)
	dst = appendBytes(dst, fileBatches, e.nested)
	dst = appendNumber(dst, fileChildren, file.Children)
	dst = appendNumber(dst, fileRetries, uint64(file.Retries))
	dst = appendBytes(dst, fileOrigin, file.Origin)
	return appendBytes(dst, fileCursors, e.pairs(file.Cursors))
}

func (e *fileEncoder) varints(values ...uint64) {
	for _, value := range values {
		e.nested = protowire.AppendVarint(e.nested, value)
	}
}

func (e *fileEncoder) pairs(pairs map[string]string) []byte {
	e.nested = e.nested[:0]
	for name, value := range pairs {
		e.nested = protowire.AppendString(protowire.AppendString(e.nested, name), value)
	}
	return e.nested
}

func decodeFlowFile(data []byte) (FlowFile, error) {
	file := FlowFile{Attributes: map[string]string{}}
	var d decoder
	var seconds, nanos uint64
	for number, f := range d.fields(data) {
		switch number {
		case fileID:
			copy(file.ID[:], f.bytes)
		case fileKey:
			copy(file.Key[:], f.bytes)
		case fileAttributes:
			d.pairs(f.bytes, file.Attributes)
		case fileContent:
			for len(f.bytes) > 0 {
				file.Content = append(file.Content, Extent{d.varint(&f.bytes), int64(d.varint(&f.bytes)), int64(d.varint(&f.bytes))})
			}
		case fileSeconds:
			seconds = f.value
		case fileNanos:
			nanos = f.value
		case fileBatches:
			for len(f.bytes) > 0 {
				file.Batches = append(file.Batches, d.varint(&f.bytes))
			}
		case fileChildren:
			file.Children = f.value
		case fileRetries:
			file.Retries = int(f.value)
		case fileOrigin:
			file.Origin = string(f.bytes)
		case fileCursors:
			file.Cursors = map[string]string{}
			d.pairs(f.bytes, file.Cursors)
		}
	}
	if seconds != 0 || nanos != 0 {
		file.Entered = time.Unix(int64(seconds)+zeroTimeUnix, int64(nanos))
	}
	return file, d.err("a flowfile")
}

func (d *decoder) pairs(data []byte, into map[string]string) {
	all := string(data) // One allocation serves every name and value.
	next := func() string {
		length := len(d.bytes(&data))
		end := len(all) - len(data)
		return all[end-length : end]
	}
	for len(data) > 0 {
		name := next()
		into[name] = next()
	}
}
