package avro

import (
	"maps"
	"slices"
)

// header is the start of a container file.
type header struct {
	metadata map[string][]byte
	sync     [syncSize]byte
	codec    codec
	plan     *plan
	size     int64
}

const maxMetadata = 10_000

func encodeHeader(metadata map[string][]byte, sync [syncSize]byte) []byte {
	out := appendLong([]byte(magic), int64(len(metadata)))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		out = appendBytes(appendBytes(out, []byte(key)), metadata[key])
	}
	return append(append(out, 0), sync[:]...)
}

func readHeader(in *source) (h header, err error) {
	start, err := in.read(nil, min(int64(len(magic)), in.left()))
	if err != nil {
		return h, err
	}
	if string(start) != magic {
		return h, malformed("this is not a container file: it starts with %q, not %q", start, magic)
	}
	if h.metadata, err = readMetadata(in); err != nil {
		return h, err
	}
	if _, err := in.read(h.sync[:], syncSize); err != nil {
		return h, err
	}
	h.size = in.offset
	switch h.codec = codec(h.metadata[codecKey]); h.codec {
	case "":
		h.codec = codecNone
	case codecNone, codecDeflate, codecSnappy, codecZstd, codecBzip2:
	default:
		return h, malformed("the codec %.40q is not supported; use null, deflate, snappy, zstandard or bzip2", h.codec)
	}
	switch {
	case describes(h.metadata[tablesKey], h.metadata[schemaKey]):
		h.plan, err = batchPlanFor(h.metadata[tablesKey], len(h.metadata[schemaKey]))
	case len(h.metadata[schemaKey]) > maxHeaderBytes:
		err = malformed("the schema passes the limit of %d MiB", maxHeaderBytes>>20)
	default:
		h.plan, err = planFor(h.metadata[schemaKey])
	}
	return h, err
}

func readMetadata(in *source) (map[string][]byte, error) {
	metadata, limit := map[string][]byte{}, int64(maxHeaderBytes)
	for room := int64(maxMetadata); ; {
		count, err := in.long()
		if err == nil && count < 0 {
			count = -count
			_, err = in.long() // the size of these entries
		}
		if err != nil || count == 0 {
			return metadata, err
		}
		if count < 0 || count > room {
			return nil, malformed("the header passes the limit of %d entries", maxMetadata)
		}
		room -= count
		for range count {
			key, err := readHeaderBytes(in, limit)
			if err != nil {
				return nil, err
			}
			if string(key) == tablesKey {
				limit = maxBatchHeaderBytes
			}
			if metadata[string(key)], err = readHeaderBytes(in, limit); err != nil {
				return nil, err
			}
		}
	}
}

func readHeaderBytes(in *source, limit int64) ([]byte, error) {
	size, err := in.long()
	if err != nil {
		return nil, err
	}
	if size < 0 || size > limit-in.offset {
		return nil, malformed("the header states a size of %d bytes, and its limit is %d MiB", size, limit>>20)
	}
	return in.read(nil, size)
}
