package avro

import (
	"errors"
	"io"
	"maps"
	"math"
	"strings"
)

// SplitOptions say how a file is split. Cursors store them as JSON.
type SplitOptions struct {
	// Rows is the number of rows in each split but the last; 0 means any.
	Rows int64 `json:"rows"`
	// Bytes is the size that a split of several rows stays within; 0 means any.
	Bytes int64 `json:"bytes"`
	// Bare leaves out the container: a split is only the rows' encoding.
	Bare bool `json:"bare"`
	// Metadata copies the entries of the header that are not Avro's own.
	Metadata bool `json:"metadata"`
}

// Output receives one split.
type Output interface {
	io.Writer
	// Share appends a range of the file that is being split.
	Share(offset, length int64) error
}

// Splitter cuts a file into smaller ones without decoding values.
//
//  1. Splits keep the file's codec and sync marker, so a run of whole blocks is
//     one shared range, and their data is neither read nor checked.
//  2. Only a block that a boundary cuts is loaded and its rows skipped. Its parts
//     are shared too, unless they have to be compressed again.
//  3. A split depends only on the file, the options and the Position where it starts.
type Splitter struct {
	container
	options SplitOptions
	// start is the header of each split.
	start  []byte
	blocks blockWriter
}

const (
	// maxFraming is the most that surrounds a block's data.
	maxFraming = 10 + syncSize
	// leastShared is the size below which a copy costs less than a reference.
	leastShared = 1024
	// partBytes is the size at which a part of a large block ends, to fit the window.
	partBytes = windowBytes / 2
)

// NewSplitter reads the header of the file that fills the stream.
func NewSplitter(file io.ReadSeeker, options SplitOptions) (*Splitter, error) {
	c, err := openContainer(file)
	if err != nil {
		return nil, err
	}
	s := &Splitter{container: c, options: options}
	written := c.codec
	if written == codecBzip2 {
		written = codecDeflate // Go has no bzip2 writer
	}
	s.blocks = blockWriter{compressor: compressor{codec: written}, sync: c.sync}
	if !options.Bare {
		metadata := map[string][]byte{schemaKey: c.metadata[schemaKey], codecKey: []byte(written)}
		if c.plan.batch {
			metadata[tablesKey] = c.metadata[tablesKey]
		}
		if options.Metadata {
			maps.Copy(metadata, s.Metadata())
		}
		s.start = encodeHeader(metadata, c.sync)
	}
	return s, nil
}

// Metadata gives the entries of the header that are not Avro's own.
func (s *Splitter) Metadata() map[string][]byte {
	metadata := maps.Clone(s.metadata)
	maps.DeleteFunc(metadata, func(key string, _ []byte) bool {
		return strings.HasPrefix(key, "avro.") || key == tablesKey || key == changesKey
	})
	return metadata
}

// More reports whether any rows are left.
func (s *Splitter) More() (bool, error) {
	err := s.enter()
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

// Next writes the next split and gives its number of rows. After an error, the
// Splitter is usable only through Resume.
func (s *Splitter) Next(to Output) (int64, error) {
	out := &joined{to: to}
	s.blocks.out = out
	if _, err := out.Write(s.start); err != nil {
		return 0, err
	}
	first := s.row
	for full := false; !full; {
		rows, bytes := room(s.options.Rows, s.row-first), room(s.options.Bytes, out.size)
		if rows == 0 {
			break
		}
		more, err := s.More()
		if err != nil {
			return 0, err
		}
		if !more {
			break
		}
		whole := s.left == s.block.rows && s.left <= rows && !s.options.Bare && s.codec != codecBzip2
		switch size := s.block.end - s.block.start; {
		case whole && size <= bytes:
			if err = s.pass(); err == nil {
				err = out.share(s.block.start, size)
			}
		case whole && s.row > first:
			full = true // the block may fit the next split uncut
		default:
			full, err = s.cut(out, rows, s.dataRoom(bytes), s.row == first)
		}
		if err != nil {
			return 0, err
		}
	}
	return s.row - first, out.flush()
}

func room(limit, used int64) int64 {
	if limit == 0 {
		return math.MaxInt64
	}
	return limit - used
}

// dataRoom is the size of rows that is sure to fit so many bytes of a split.
func (s *Splitter) dataRoom(bytes int64) int64 {
	switch {
	case s.options.Bare:
		return bytes
	case s.codec == codecNone:
		return bytes - maxFraming
	}
	return bytes - maxFraming - maxExpansion(bytes)
}

// cut writes one part of the block, and reports whether bytes is what ended it.
func (s *Splitter) cut(out *joined, rows, bytes int64, atLeastOne bool) (full bool, err error) {
	if !s.loaded {
		if err := s.load(0); err != nil {
			return false, err
		}
	}
	d := &s.decoder
	from, taken := d.at, int64(0)
	for taken < rows && s.left > 0 && d.at-from < partBytes {
		row := d.mark()
		if d.skip(s.plan.root, 0); s.ranOut() {
			if err := s.slide(from, row); err != nil {
				return false, err
			}
			from = 0
			continue
		}
		if full = d.err == nil && int64(d.at-from) > bytes && (taken > 0 || !atLeastOne); full {
			d.at, d.budget = row.at, row.budget
			break
		}
		if err := s.endRow(); err != nil {
			return false, err
		}
		taken++
	}
	return full, s.writePart(out, taken, d.data[from:d.at], s.block.data+s.base+int64(from))
}

// writePart writes rows which, if the file is not compressed, lie at offset in it.
func (s *Splitter) writePart(out *joined, taken int64, part []byte, offset int64) error {
	shared := s.codec == codecNone && len(part) >= leastShared
	switch {
	case taken == 0:
		return nil
	case s.options.Bare && shared:
		return out.share(offset, int64(len(part)))
	case s.options.Bare:
		_, err := out.Write(part)
		return err
	case !shared:
		return s.blocks.write(taken, part)
	}
	if err := s.blocks.writeFrame(taken, len(part)); err != nil {
		return err
	}
	if err := out.share(offset, int64(len(part))); err != nil {
		return err
	}
	return out.share(s.block.end-syncSize, syncSize)
}

// joined merges adjacent shared ranges, and counts what it is given.
type joined struct {
	to             Output
	offset, length int64
	size           int64
}

func (j *joined) share(offset, length int64) error {
	if offset != j.offset+j.length {
		if err := j.flush(); err != nil {
			return err
		}
		j.offset = offset
	}
	j.length, j.size = j.length+length, j.size+length
	return nil
}

func (j *joined) Write(p []byte) (int, error) {
	if err := j.flush(); err != nil {
		return 0, err
	}
	j.size += int64(len(p))
	return j.to.Write(p)
}

func (j *joined) flush() error {
	offset, length := j.offset, j.length
	if length == 0 {
		return nil
	}
	j.length = 0
	return j.to.Share(offset, length)
}
