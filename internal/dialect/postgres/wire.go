package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/internal/dialect"
)

const (
	readBufferSize = 256 << 10
	// headerSize covers a message's kind and length.
	headerSize = 5
	// maxMessageSize is the server's own limit.
	maxMessageSize = 1 << 30
)

// The kinds of message that need more than skipping.
const (
	msgBound          = '2'
	msgComplete       = 'C'
	msgCopyData       = 'd'
	msgCopyIn         = 'G'
	msgCopyOut        = 'H'
	msgDataRow        = 'D'
	msgError          = 'E'
	msgReady          = 'Z'
	msgRowDescription = 'T'
	msgSetting        = 'S'
)

var (
	bigEndian    = binary.BigEndian
	errMalformed = errors.New("the server sent a malformed message")
)

// oversized is a value past dialect.MaxValueBytes.
type oversized struct{ column, size int }

func (o *oversized) Error() string {
	return fmt.Sprintf("a value of %d bytes is past the limit of %d MiB", o.size, dialect.MaxValueBytes>>20)
}

func (l *link) send(messages ...pgproto3.FrontendMessage) (err error) {
	var out []byte
	for _, message := range messages {
		if out, err = message.Encode(out); err != nil {
			return l.abandon(dialect.Errorf(dialect.BadStatement, "send the statement: %w", err))
		}
	}
	if _, err := l.stream.Write(out); err != nil {
		return l.abandon(err)
	}
	return nil
}

// receive returns the next message, whose body is valid until the next call.
// After an error the link must be abandoned.
func (l *link) receive() (kind byte, body []byte, err error) {
	if l.filled-l.read < headerSize {
		if err := l.fill(headerSize); err != nil {
			return 0, nil, err
		}
	}
	kind = l.in[l.read]
	size := int(bigEndian.Uint32(l.in[l.read+1:])) - 4
	l.read += headerSize
	switch {
	case size < 0 || size > maxMessageSize:
		return 0, nil, errMalformed
	case size > len(l.in):
		body, err = l.receiveLarge(kind, size)
		return kind, body, err
	case size > l.filled-l.read:
		if err := l.fill(size); err != nil {
			return 0, nil, err
		}
	}
	body = l.in[l.read : l.read+size]
	l.read += size
	if kind == msgSetting {
		err = l.settingChanged(body)
	}
	return kind, body, err
}

// fill reads until need bytes wait in the buffer.
func (l *link) fill(need int) error {
	l.filled = copy(l.in, l.in[l.read:l.filled])
	l.read = 0
	n, err := io.ReadAtLeast(l.stream, l.in[l.filled:], need-l.filled)
	l.filled += n
	return err
}

// receiveLarge gives a message a buffer of its own, which the link does not
// keep. A value past the limit is refused before it is read.
func (l *link) receiveLarge(kind byte, size int) ([]byte, error) {
	body := make([]byte, size)
	have := copy(body, l.in[l.read:l.filled])
	l.read, l.filled = 0, 0
	readTo := func(end int) (err error) {
		if end > have {
			_, err = io.ReadFull(l.stream, body[have:end])
			have = end
		}
		return err
	}
	if kind == msgDataRow && size > dialect.MaxValueBytes {
		for at, column := 2, 0; at+4 <= size; column++ {
			if err := readTo(at + 4); err != nil {
				return nil, err
			}
			length := max(int(int32(bigEndian.Uint32(body[at:]))), 0)
			if length > dialect.MaxValueBytes {
				return nil, &dialect.Error{Cause: dialect.BadData, Err: &oversized{column, length}}
			}
			at += 4 + length
		}
	}
	return body, readTo(size)
}

func (l *link) settingChanged(body []byte) error {
	l.altered = true
	name, setting, _ := bytes.Cut(body, []byte{0})
	if fixed := fixedSettings[string(name)]; !strings.HasPrefix(string(setting), fixed) {
		return dialect.Errorf(dialect.BadStatement, "%s must stay %s, or values would be garbled; remove the statement that sets it", name, fixed)
	}
	return nil
}
