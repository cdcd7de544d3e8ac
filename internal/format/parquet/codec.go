package parquet

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

// Codecs are the compressions that a Writer offers.
var Codecs = []string{"snappy", "zstd", "gzip", "none"}

var compressors = map[string]compress.Codec{"": &pq.Snappy, "snappy": &pq.Snappy, "zstd": &pq.Zstd, "gzip": &pq.Gzip, "none": &pq.Uncompressed}

const (
	// trustedRatio is more than snappy can expand. Beyond it, memory is taken as data arrives.
	trustedRatio  = 32
	maxZstdWindow = 128 << 20
)

// decompressor stops at a page's stated size, which parquet-go's codecs do not.
type decompressor struct {
	zstd *zstd.Decoder
	gzip gzip.Reader
}

// expand gives exactly size bytes, in dst if they fit.
func (d *decompressor) expand(dst, packed []byte, size int, codec format.CompressionCodec) (page []byte, err error) {
	trusted := min(size, trustedRatio*len(packed))
	drain := func(from io.Reader, err error) ([]byte, error) {
		out := bytes.NewBuffer(dst[:0])
		if out.Grow(trusted + bytes.MinRead); err == nil {
			_, err = out.ReadFrom(io.LimitReader(from, int64(size)+1))
		}
		return out.Bytes(), err
	}
	switch codec {
	case format.Uncompressed:
		page = append(dst[:0], packed...)
	case format.Snappy:
		if claimed, _ := snappy.DecodedLen(packed); claimed <= trusted {
			page, err = pq.Snappy.Decode(dst[:cap(dst)], packed)
		}
	case format.Gzip:
		page, err = drain(&d.gzip, d.gzip.Reset(bytes.NewReader(packed)))
	case format.Zstd:
		if d.zstd == nil {
			// With a concurrency of 1 it starts no goroutine, and needs no Close.
			d.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		}
		page, err = drain(d.zstd, d.zstd.Reset(bytes.NewReader(packed)))
	default:
		return nil, malformed("the codec %s is not supported; have the file written with snappy, zstd or gzip", codec)
	}
	if err != nil {
		return nil, malformed("a %s page is damaged: %v", codec, err)
	}
	if len(page) != size {
		return nil, malformed("a page does not have the %d bytes that its header says", size)
	}
	return page, nil
}
