package repository

import (
	"encoding/binary"
	"hash/crc32"

	"google.golang.org/protobuf/encoding/protowire"
)

// The first byte of a key in the record store. Numbers in keys are big-endian,
// and a name that is not last has its length before it. Entries come first, so
// that a table of new ones and of the keys that every commit rewrites does not
// span the old ones, which compaction would then rewrite too.
const (
	tagEntry      = 'e' // queue, position: a flowfile
	tagJournal    = 'j' // page number: a piece of a commit too large for one transaction
	tagJournalEnd = 'k' // the journal is whole
	tagMeta       = 'm' // the last number
	tagCounter    = 'n' // space, key: a counter
	tagReferences = 'r' // claim: how many extents refer to it
	tagTotal      = 't' // queue: its depth
	tagValue      = 'v' // space, key: a value
	tagEvents     = 'z' // number, time of the commit: a page of events
)

// The first byte of a key in the content store. The scratch keys enclose the
// blocks, so that a table which holds both overlaps every other.
const (
	tagScratchLow  = 'a'
	tagBlock       = 'b' // claim, block number
	tagScratchHigh = 'c'
)

func appendNamedKey(dst []byte, tag byte, space, key string) []byte {
	return append(protowire.AppendString(append(dst, tag), space), key...)
}

func namedKey(tag byte, space, key string) []byte {
	return appendNamedKey(make([]byte, 0, 4+len(space)+len(key)), tag, space, key)
}

func numberedKey(tag byte, numbers ...uint64) []byte {
	key := append(make([]byte, 0, 1+8*len(numbers)), tag)
	for _, number := range numbers {
		key = binary.BigEndian.AppendUint64(key, number)
	}
	return key
}

// keyNumber returns the i-th number of a key that numberedKey made.
func keyNumber(key []byte, i int) uint64 {
	if len(key) < 9+8*i {
		return 0
	}
	return binary.BigEndian.Uint64(key[1+8*i:])
}

func totalKey(queue string) []byte { return append([]byte{tagTotal}, queue...) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, body)
}

// seal ends a value with a checksum that binds it to its key. Every value in
// both stores is sealed, because Badger hands out damaged ones without an error.
func seal(key, body []byte) update {
	return update{key, binary.LittleEndian.AppendUint32(body, checksum(key, body))}
}

func unseal(key, value []byte) (body []byte, ok bool) {
	end := len(value) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return value[:end], binary.LittleEndian.Uint32(value[end:]) == checksum(key, value[:end])
}
