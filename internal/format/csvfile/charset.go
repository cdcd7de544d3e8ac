package csvfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// Charset is a character set. The zero Charset is UTF-8.
type Charset struct {
	name     string
	encoding encoding.Encoding
}

// LookupCharset takes the names of IANA.
func LookupCharset(name string) (Charset, error) {
	found, _ := ianaindex.IANA.Encoding(name)
	if found == nil {
		return Charset{}, fmt.Errorf("%.40q is not a known character set; name one such as UTF-8, windows-1252 or UTF-16", name)
	}
	switch name, _ = ianaindex.MIME.Name(found); {
	case name == "UTF-8":
		return Charset{}, nil
	case name == "UTF-16": // its encoder would mark every line
		found = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(name, "ISO-2022") || strings.HasPrefix(name, "HZ"):
		return Charset{}, fmt.Errorf("%s is not supported, since it cannot be read from the middle of a file", name)
	}
	return Charset{name, found}, nil
}

func (c Charset) String() string { return cmp.Or(c.name, "UTF-8") }

const chunkBytes = 32 << 10

var errInvalidText = errors.New("invalid text")

// source gives a file as chunks of UTF-8. A chunk holds whole characters and follows
// from its offset in the file alone, so that offset and one within it make a position.
type source struct {
	file io.ReadSeeker
	// decoder remembers the byte-order mark, and keeps no other state between characters.
	decoder transform.Transformer
	// text is the chunk, from the file's bytes start to end. It is read up to at.
	text       []byte
	start, end int64
	at         int
	// after is the error that follows the chunk.
	after        error
	raw, decoded []byte
}

func newSource(file io.ReadSeeker, charset Charset) (*source, error) {
	s := &source{
		file: file, decoder: unicode.BOMOverride(cmp.Or(charset.encoding, encoding.Nop).NewDecoder()),
		raw: make([]byte, chunkBytes), decoded: make([]byte, utf8.UTFMax*chunkBytes),
	}
	return s, s.load(0)
}

func (s *source) readAt(offset int64, buffer []byte) (_ []byte, last bool, err error) {
	if _, err = s.file.Seek(offset, io.SeekStart); err != nil {
		return nil, false, err
	}
	filled := 0
	for filled < len(buffer) && err == nil {
		var n int
		n, err = s.file.Read(buffer[filled:])
		filled += n
	}
	if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		return buffer[:filled], filled < len(buffer), nil
	}
	return buffer[:filled], false, err
}

// load reads the chunk at an offset. Invalid text ends it, and is reported when it is reached.
func (s *source) load(offset int64) error {
	raw, last, err := s.readAt(offset, s.raw)
	if err != nil {
		return err
	}
	if offset == 0 {
		s.decoder.Reset()
	}
	made, used, err := s.decoder.Transform(s.decoded, raw, last)
	if s.text = s.decoded[:made]; err == nil && bytes.HasSuffix(raw, s.text) {
		// UTF-8 passes unchecked.
		var valid int
		valid, _, err = encoding.UTF8Validator.Transform(s.text, s.text, last)
		s.text, used = s.text[:valid], used-(made-valid)
	} else if bad := bytes.Index(s.text, []byte(string(utf8.RuneError))); bad >= 0 {
		// That is all that a decoder says of a byte that it does not know.
		s.text, err = s.text[:bad], errInvalidText
	}
	s.start, s.end, s.at, s.after = offset, offset+int64(used), 0, nil
	if err != nil && (last || !errors.Is(err, transform.ErrShortSrc)) {
		s.after = errInvalidText
	} else if last {
		s.after = io.EOF
	}
	return nil
}

// rest gives what is left of the chunk, or the next one. It is empty only with an error.
func (s *source) rest() ([]byte, error) {
	for s.at == len(s.text) {
		if s.after != nil {
			return nil, s.after
		}
		if err := s.load(s.end); err != nil {
			return nil, err
		}
	}
	return s.text[s.at:], nil
}

// take passes a character if it comes next. An error is left for rest to give again.
func (s *source) take(character string) bool {
	rest, _ := s.rest()
	if !startsWith(rest, character) {
		return false
	}
	s.at += len(character)
	return true
}

func startsWith(text []byte, character string) bool {
	return character != "" && len(text) >= len(character) && string(text[:len(character)]) == character
}
