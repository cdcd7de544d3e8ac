package oracle

import (
	"bytes"
	"net/url"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/converters"
)

// charset is the name of a database's character set. The driver converts to and
// from it, and not the server.
type charset string

const (
	standardUTF8 charset = "AL32UTF8"
	// oldUTF8 is CESU-8, which spells each half of a surrogate pair by itself.
	oldUTF8       charset = "UTF8"
	standardUTF16 charset = "AL16UTF16"
)

// The driver's numbers for them.
const (
	oldUTF8ID       = 871
	standardUTF8ID  = 873
	standardUTF16ID = 2000
)

func (c charset) isUnicode() bool { return c == standardUTF8 || c == oldUTF8 }

// width is the most bytes of a character. A name tells the bits after its region, as in WE8 and JA16.
func (c charset) width() int {
	bits := strings.TrimLeft(string(c), "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	switch {
	case c == oldUTF8:
		return 3
	case strings.HasPrefix(bits, "7"), strings.HasPrefix(bits, "8"):
		return 1
	}
	return 4
}

var knownConverters sync.Map

// converter is nil for a character set that the driver does not know.
func (c charset) converter() converters.IStringConverter {
	known, found := knownConverters.Load(c)
	if !found {
		// Nothing else of the driver's turns a name into its number.
		if parsed, err := configurations.ParseConfig("oracle://:1/s?server=:1&charset=" + url.QueryEscape(string(c))); err == nil {
			known = strictly(converters.NewStringConverter(parsed.CharsetID))
		}
		knownConverters.Store(c, known)
	}
	converter, _ := known.(converters.IStringConverter)
	return converter
}

// measure returns the bytes that valid UTF-8 takes in the database, unless that lacks one of its characters.
func (c charset) measure(text string) (size int, held bool) {
	if c == standardUTF8 || isASCII(text) {
		return len(text), true
	}
	converter := c.converter()
	if converter == nil {
		return 0, false
	}
	encoded := converter.Encode(text)
	return len(encoded), converter.Decode(encoded) == text
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// strictly mends one of the driver's converters, which may be nil.
func strictly(own converters.IStringConverter) converters.IStringConverter {
	switch {
	case own == nil:
		return nil
	case own.GetLangID() == standardUTF8ID:
		return plainUTF8{own}
	case own.GetLangID() == oldUTF8ID:
		return cesu8{own}
	case own.GetLangID() == standardUTF16ID:
		return strict{own, utf8.RuneError}
	}
	return strict{own, rune(*field[int](own, "dReplace"))}
}

// plainUTF8 spares the UTF-16 that the driver makes of every text, and then throws away.
type plainUTF8 struct{ converters.IStringConverter }

func (plainUTF8) Encode(text string) []byte { return []byte(text) }

// strict gives invalid UTF-8, which no reader passes on, where the driver would
// put a replacement for bytes that are no character.
type strict struct {
	converters.IStringConverter
	replacement rune
}

func (s strict) Decode(raw []byte) string {
	text := s.IStringConverter.Decode(raw)
	if strings.ContainsRune(text, s.replacement) && !bytes.Equal(s.Encode(text), raw) {
		return text + "\xff"
	}
	return text
}

// cesu8 is what the driver takes for plain UTF-8.
type cesu8 struct{ converters.IStringConverter }

func (cesu8) Encode(text string) (raw []byte) {
	for _, r := range text {
		if r <= 0xffff {
			raw = utf8.AppendRune(raw, r)
			continue
		}
		high, low := utf16.EncodeRune(r)
		raw = append(raw, 0xed, 0x80|byte(high>>6&0x3f), 0x80|byte(high&0x3f), 0xed, 0x80|byte(low>>6&0x3f), 0x80|byte(low&0x3f))
	}
	return raw
}

func (cesu8) Decode(raw []byte) string {
	if utf8.Valid(raw) {
		return string(raw)
	}
	half := func(b []byte) rune {
		if len(b) < 3 || b[0] != 0xed || b[1]&0xc0 != 0x80 || b[2]&0xc0 != 0x80 {
			return 0
		}
		return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
	}
	text := make([]byte, 0, len(raw))
	for len(raw) > 0 {
		if r := utf16.DecodeRune(half(raw), half(raw[min(3, len(raw)):])); r != utf8.RuneError {
			text, raw = utf8.AppendRune(text, r), raw[6:]
		} else {
			text, raw = append(text, raw[0]), raw[1:]
		}
	}
	return string(text)
}
