package parquet

import (
	"bytes"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/compress"
	togzip "github.com/parquet-go/parquet-go/compress/gzip"
	tosnappy "github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	tozstd "github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// Codecs are the compressions that a Writer offers.
var Codecs = []string{"snappy", "zstd", "gzip", "none"}

var compressors = map[string]compress.Codec{
	"": &tosnappy.Codec{}, "snappy": &tosnappy.Codec{}, "zstd": &tozstd.Codec{},
	"gzip": &togzip.Codec{Level: togzip.DefaultCompression}, "none": &uncompressed.Codec{},
}

const (
	// maxBlockRatio is more than snappy or LZ4 can expand.
	maxBlockRatio = 256
	maxZstdWindow = 128 << 20
)

// decompressor takes memory as data arrives, or as far as the codec could expand, and not as a page claims.
type decompressor struct {
	zstd *zstd.Decoder
	gzip gzip.Reader
}

// expand appends exactly size bytes.
func (d *decompressor) expand(dst, packed []byte, size int, codec format.CompressionCodec) ([]byte, error) {
	start := len(dst)
	var err error
	switch codec {
	case format.Uncompressed:
		dst = append(dst, packed...)
	case format.Snappy, format.Lz4Raw:
		dst, err = expandBlock(dst, packed, size, codec)
	case format.Gzip:
		if err = d.gzip.Reset(bytes.NewReader(packed)); err == nil {
			dst, err = drain(dst, &d.gzip, size)
		}
	case format.Brotli:
		dst, err = drain(dst, brotli.NewReader(bytes.NewReader(packed)), size)
	case format.Zstd:
		if d.zstd == nil {
			// With a concurrency of 1 it starts no goroutine, and needs no Close.
			d.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		}
		if err = d.zstd.Reset(bytes.NewReader(packed)); err == nil {
			dst, err = drain(dst, d.zstd, size)
		}
	default:
		return nil, malformed("the codec %s is not supported; have the file written with snappy, zstd, gzip, brotli or lz4_raw", codec)
	}
	if err != nil {
		return nil, malformed("a %s page is damaged: %v", codec, err)
	}
	if len(dst)-start != size {
		return nil, malformed("a page does not have the %d bytes that its header says", size)
	}
	return dst, nil
}

func expandBlock(dst, packed []byte, size int, codec format.CompressionCodec) ([]byte, error) {
	if size/maxBlockRatio > len(packed) {
		return dst, nil
	}
	start := len(dst)
	dst = slices.Grow(dst, size)[:start+size]
	if codec == format.Lz4Raw {
		n, err := lz4.UncompressBlock(packed, dst[start:])
		return dst[:start+n], err
	}
	if n, err := snappy.DecodedLen(packed); err != nil || n != size {
		return dst[:start], err
	}
	_, err := snappy.Decode(dst[start:], packed)
	return dst, err
}

// drain reads a byte more than size, if there is one.
func drain(dst []byte, from io.Reader, size int) ([]byte, error) {
	for end := len(dst) + size + 1; len(dst) < end; {
		if len(dst) == cap(dst) {
			dst = slices.Grow(dst, min(end-len(dst), max(3*len(dst), 1<<20)))
		}
		n, err := from.Read(dst[len(dst):min(cap(dst), end)])
		if dst = dst[:len(dst)+n]; err == io.EOF { //nolint:errorlint // as io.Reader says
			break
		} else if err != nil {
			return nil, err
		}
	}
	return dst, nil
}
