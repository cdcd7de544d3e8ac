package repository

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// What the repository knows of the files behind Badger's API.
//
// A value log is a header and then entries. An entry is two flag bytes, three
// varints (the lengths of key and value, and an expiry), the key, the value and
// a CRC. Badger takes the first entry that fails its CRC for the end of the
// log, and discards the sound ones after it when it opens or collects the log.
//
// The discard file pairs the number of each log with its dead bytes, in order,
// and ends with zeros.
const (
	logHeaderSize   = 20
	discardFile     = "DISCARD"
	discardPairSize = 16
)

type valueLog struct {
	number     uint64
	size, dead int64
}

func (l valueLog) path(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("%06d.vlog", l.number))
}

// cost is a log's size, with a floor. Each start begins a log, and each log takes
// a descriptor and a mapping, so small ones must not pile up.
func (l valueLog) cost() int64 { return max(l.size, 128<<10) }

// valueLogs lists the logs in dir, oldest first.
func valueLogs(dir string) ([]valueLog, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	dead, err := readDiscards(dir)
	if err != nil {
		return nil, err
	}
	var logs []valueLog
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), ".vlog")
		number, err := strconv.ParseUint(name, 10, 32)
		if !isLog || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		logs = append(logs, valueLog{number, info.Size(), dead[number]})
	}
	slices.SortFunc(logs, func(a, b valueLog) int { return cmp.Compare(a.number, b.number) })
	return logs, nil
}

// sealedSize adds up the logs but for the newest, which is sparse.
func sealedSize(logs []valueLog) (size int64) {
	for _, log := range logs[:max(len(logs)-1, 0)] {
		size += log.cost()
	}
	return size
}

func readDiscards(dir string) (map[uint64]int64, error) {
	file, err := os.Open(filepath.Join(dir, discardFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	dead := map[uint64]int64{}
	var pair [discardPairSize]byte
	for in := bufio.NewReader(file); ; {
		// The counts are hints, so those before an error will do.
		if _, err := io.ReadFull(in, pair[:]); err != nil || binary.BigEndian.Uint64(pair[:]) == 0 {
			return dead, nil
		}
		if count := int64(binary.BigEndian.Uint64(pair[8:])); count > 0 {
			dead[binary.BigEndian.Uint64(pair[:])] = count
		}
	}
}

// prepareValueLogs readies the content store's logs, before it is opened.
func prepareValueLogs(dir string) error {
	logs, err := valueLogs(dir)
	if err != nil || len(logs) == 0 {
		return err
	}
	if err := writeDiscards(dir, logs); err != nil {
		return err
	}
	return sealLog(dir, logs[len(logs)-1])
}

// writeDiscards forgets the logs that are gone, which Badger never does, and
// credits each of the others with at least one dead byte. Badger never collects
// a log that has none, and a crash can leave one that its index has not heard of.
func writeDiscards(dir string, logs []valueLog) error {
	var pairs []byte
	for _, log := range logs {
		pairs = binary.BigEndian.AppendUint64(pairs, log.number)
		pairs = binary.BigEndian.AppendUint64(pairs, uint64(max(log.dead, 1)))
	}
	path := filepath.Join(dir, discardFile)
	if err := os.WriteFile(path+".new", append(pairs, make([]byte, 256*discardPairSize)...), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// sealLog trims the newest log and starts another, so that Badger does not cut
// it short at a damaged block.
func sealLog(dir string, log valueLog) error {
	// A block's length is not zero, and fewer bytes than this follow it.
	const zerosInEntry = 16
	used, err := lastNonZero(log.path(dir), log.size)
	if err != nil || used <= logHeaderSize {
		return err
	}
	if err := os.Truncate(log.path(dir), min(used+zerosInEntry, log.size)); err != nil {
		return err
	}
	return os.WriteFile(valueLog{number: log.number + 1}.path(dir), make([]byte, logHeaderSize), 0o600)
}

// lastNonZero returns the size of a file without the zeros at its end.
func lastNonZero(path string, size int64) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	buffer, zeros := make([]byte, blockSize), make([]byte, blockSize)
	for size > 0 {
		piece := buffer[:min(size, blockSize)]
		size -= int64(len(piece))
		if _, err := file.ReadAt(piece, size); err != nil {
			return 0, err
		}
		if !bytes.Equal(piece, zeros[:len(piece)]) {
			return size + int64(len(bytes.TrimRight(piece, "\x00"))), nil
		}
	}
	return 0, nil
}

// unreachable returns the part of a log from its first unsound entry on. That is
// nothing, a write that a crash has torn, or damage and all that follows it.
func unreachable(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReaderSize(io.NewSectionReader(file, logHeaderSize, 1<<32), 2*blockSize)
	for {
		size := soundEntry(in)
		if size == 0 {
			return io.ReadAll(in)
		}
		_, _ = in.Discard(size) // It is in the buffer.
	}
}

// soundEntry returns the size of the next entry, or 0 if there is no sound one.
func soundEntry(in *bufio.Reader) int {
	const flags, longestHeader = 2, 22
	header, _ := in.Peek(longestHeader)
	if len(header) < flags {
		return 0
	}
	var d decoder
	rest := header[flags:]
	key, value, _ := d.varint(&rest), d.varint(&rest), d.varint(&rest)
	if d.malformed || key == 0 || max(key, value) > uint64(in.Size()) {
		return 0
	}
	end := len(header) - len(rest) + int(key+value)
	entry, err := in.Peek(end + crc32.Size)
	if err != nil || crc32.Checksum(entry[:end], castagnoli) != binary.BigEndian.Uint32(entry[end:]) {
		return 0
	}
	return len(entry)
}
