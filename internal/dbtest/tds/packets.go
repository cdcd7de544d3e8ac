package tds

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"unicode/utf16"
)

// The types of packet.
const (
	batchPacket       = 1
	callPacket        = 3
	replyPacket       = 4
	attentionPacket   = 6
	bulkPacket        = 7
	transactionPacket = 14
	loginPacket       = 16
	preloginPacket    = 18
)

const (
	headerSize, firstPacketSize = 8, 4096
	lastPacket                  = 1
)

var le = binary.LittleEndian

// readMessage joins packets up to the last.
func readMessage(from io.Reader) (kind byte, body []byte, err error) {
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(from, header[:]); err != nil {
			return 0, nil, err
		}
		part := make([]byte, max(int(binary.BigEndian.Uint16(header[2:]))-headerSize, 0))
		if _, err := io.ReadFull(from, part); err != nil {
			return 0, nil, err
		}
		if body = append(body, part...); header[1]&lastPacket != 0 {
			return header[0], body, nil
		}
	}
}

// packets cuts a message up. None is marked as the last unless it is whole.
func packets(kind byte, body []byte, size int, whole bool) (out []byte) {
	for number := byte(1); len(body) > 0; number++ {
		part, status := body[:min(len(body), size-headerSize)], byte(0)
		if body = body[len(part):]; len(body) == 0 && whole {
			status = lastPacket
		}
		out = binary.BigEndian.AppendUint16(append(out, kind, status), uint16(headerSize+len(part)))
		out = append(append(out, 0, 0, number, 0), part...)
	}
	return out
}

// handshake carries TLS inside PRELOGIN packets, until it is over.
type handshake struct {
	net.Conn
	unread bytes.Buffer
	over   bool
}

func (h *handshake) Read(p []byte) (int, error) {
	if h.unread.Len() == 0 {
		if h.over {
			return h.Conn.Read(p)
		}
		_, body, err := readMessage(h.Conn)
		if err != nil {
			return 0, err
		}
		h.unread.Write(body)
	}
	return h.unread.Read(p)
}

func (h *handshake) Write(p []byte) (int, error) {
	if h.over {
		return h.Conn.Write(p)
	}
	_, err := h.Conn.Write(packets(preloginPacket, p, firstPacketSize, true))
	return len(p), err
}

// cursor reads a message. It panics with a violation at what the protocol does not allow.
type cursor struct{ rest []byte }

type violation struct{ error }

func violate(format string, args ...any) { panic(violation{fmt.Errorf(format, args...)}) }

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		violate("%d bytes are due, and %d are left", n, len(c.rest))
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) uint(size int) int {
	var wide [8]byte
	copy(wide[:], c.take(size))
	return int(le.Uint64(wide[:]))
}

// text reads UTF-16 after its length, which takes so many bytes.
func (c *cursor) text(lengthSize int) string { return Text(c.take(2 * c.uint(lengthSize))) }

func appendUint(dst []byte, size, n int) []byte {
	return append(dst, le.AppendUint64(nil, uint64(n))[:size]...)
}

func appendText(dst []byte, lengthSize int, text string) []byte {
	wide := UTF16(text)
	return append(appendUint(dst, lengthSize, len(wide)/2), wide...)
}

// UTF16 spells text as nvarchar has it.
func UTF16(text string) []byte {
	wide := []byte{}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = le.AppendUint16(wide, unit)
	}
	return wide
}

// Text is the inverse of UTF16.
func Text(wide []byte) string {
	units := make([]uint16, len(wide)/2)
	for i := range units {
		units[i] = le.Uint16(wide[2*i:])
	}
	return string(utf16.Decode(units))
}
