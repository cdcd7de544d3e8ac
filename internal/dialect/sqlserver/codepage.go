package sqlserver

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
	_ "unsafe" // for go:linkname
)

// The driver decodes varchar by tables that it does not export, and encodes it not at
// all. We write by the same tables, so that what is loaded reads back the same.

// driverCollation and driverTable mirror the driver's types. A test holds them to it.
type driverCollation struct {
	locale uint32
	sortID uint8
}

type driverTable struct {
	single [256]rune
	_      map[int]rune
}

//go:linkname tableOfCollation github.com/microsoft/go-mssqldb/internal/cp.collation2charset
func tableOfCollation(driverCollation) *driverTable

// singleBytePages has a collation of each code page that takes one byte for a character.
var singleBytePages = map[int]driverCollation{
	437: {sortID: 30}, 850: {sortID: 40}, 874: {sortID: 204}, 1250: {sortID: 80}, 1251: {sortID: 104}, 1252: {sortID: 52},
	1253: {sortID: 112}, 1254: {sortID: 128}, 1255: {sortID: 136}, 1256: {sortID: 144}, 1257: {sortID: 152}, 1258: {locale: 0x042a},
}

// overlookedSorts are the sort orders that the driver takes for code page 1252, each with its true one.
var overlookedSorts = map[uint8]int{35: 437, 45: 850, 97: 1250, 98: 1250, 120: 1253, 122: 1253}

// mendCodePages has the driver read an unassigned byte from 0x80 to 0x9F as the control
// character of that number, as the server does, and not as U+FFFD. Such bytes are common
// where a program has put UTF-8 into a varchar.
var mendCodePages = sync.OnceFunc(func() {
	for _, collation := range singleBytePages {
		table := tableOfCollation(collation)
		for c := 0x80; c <= 0x9f; c++ {
			if table.single[c] == utf8.RuneError {
				table.single[c] = rune(c)
			}
		}
	}
})

// codePage has the byte of each character beyond ASCII.
type codePage map[rune]byte

var codePages = sync.OnceValue(func() map[int]codePage {
	mendCodePages()
	pages := map[int]codePage{}
	for number, collation := range singleBytePages {
		pages[number] = codePage{}
		for c, r := range tableOfCollation(collation).single {
			if c >= utf8.RuneSelf && r != utf8.RuneError {
				pages[number][r] = byte(c)
			}
		}
	}
	return pages
})

var errNotUTF8 = errors.New("it is not valid UTF-8")

func (p codePage) append(dst, text []byte) ([]byte, error) {
	for len(text) > 0 {
		c, size := text[0], 1
		if c >= utf8.RuneSelf {
			var r rune
			if r, size = utf8.DecodeRune(text); size == 1 {
				return dst, errNotUTF8
			}
			if c = p[r]; c == 0 {
				return dst, fmt.Errorf("the column's code page has no %q; nvarchar has every character", r)
			}
		}
		dst, text = append(dst, c), text[size:]
	}
	return dst, nil
}

// decode gives U+FFFD for a byte that stands for no character.
func (t *driverTable) decode(raw []byte) []byte {
	text := make([]byte, 0, len(raw))
	for _, c := range raw {
		text = utf8.AppendRune(text, t.single[c])
	}
	return text
}

// appendUTF16 refuses what the driver would replace with U+FFFD.
func appendUTF16(dst, text []byte) ([]byte, error) {
	for len(text) > 0 {
		if c := text[0]; c < utf8.RuneSelf {
			dst, text = append(dst, c, 0), text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			return dst, errNotUTF8
		}
		if size == utf8.UTFMax {
			var high rune
			high, r = utf16.EncodeRune(r)
			dst = binary.LittleEndian.AppendUint16(dst, uint16(high))
		}
		dst, text = binary.LittleEndian.AppendUint16(dst, uint16(r)), text[size:]
	}
	return dst, nil
}
