package mysql

import (
	"bufio"

	"github.com/levada-flow/levada/internal/dialect"
)

const wireBuffer = 128 << 10

// wire saves system calls: the driver reads 4 KiB and writes 16 KiB at a time.
type wire struct {
	*dialect.Socket
	in  *bufio.Reader
	out *bufio.Writer
	// corked holds writes back until the next read, which awaits their answer.
	corked bool
}

func newWire(socket *dialect.Socket) *wire {
	return &wire{Socket: socket, in: bufio.NewReaderSize(socket, wireBuffer), out: bufio.NewWriterSize(socket, wireBuffer)}
}

func (w *wire) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	if err == nil && !w.corked {
		err = w.out.Flush()
	}
	return n, err
}

func (w *wire) Read(p []byte) (int, error) {
	if w.corked {
		w.corked = false
		if err := w.out.Flush(); err != nil {
			return 0, err
		}
	}
	return w.in.Read(p)
}
