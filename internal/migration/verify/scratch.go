package verify

import (
	"bufio"
	"fmt"
	"io"
	"os"
)

// scratchFile is appended to, and read anywhere. It is made at the first write.
// Its first error is kept, and flush returns it.
type scratchFile struct {
	dir    string
	file   *os.File
	writer *bufio.Writer
	size   int64
	err    error
}

func (f *scratchFile) write(data []byte) {
	if f.file == nil && f.err == nil {
		f.create()
	}
	if f.err == nil {
		_, f.err = f.writer.Write(data)
		f.size += int64(len(data))
	}
}

func (f *scratchFile) create() {
	if f.file, f.err = os.CreateTemp(f.dir, ".levada-verify-*"); f.err == nil {
		// With no name it cannot outlive the process. Windows refuses until close.
		_ = os.Remove(f.file.Name())
		f.writer = bufio.NewWriterSize(f.file, 64<<10)
	}
}

func (f *scratchFile) flush() error {
	if f.err == nil && f.writer != nil {
		f.err = f.writer.Flush()
	}
	return scratchError(f.err)
}

// section reads what has been flushed.
func (f *scratchFile) section(p place) io.Reader { return io.NewSectionReader(f.file, p.at, p.size) }

func (f *scratchFile) close() {
	if f.file != nil {
		_ = f.file.Close()
		_ = os.Remove(f.file.Name())
	}
}

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keep the rows that may differ in a temporary file: %w", err)
}

// place is a part of a scratch file. The zero place is none.
type place struct{ at, size int64 }
