package value

import (
	"bytes"
	"encoding/hex"
)

// uuidGroups are the bytes in each of a UUID's hyphenated groups.
var uuidGroups = [...]int{4, 2, 2, 2, 6}

// AppendUUID appends the 36 characters that spell 16 bytes.
func AppendUUID(dst, raw []byte) []byte {
	for i, size := range uuidGroups {
		if i > 0 {
			dst = append(dst, '-')
		}
		dst, raw = hex.AppendEncode(dst, raw[:size]), raw[size:]
	}
	return dst
}

// AppendUUIDBytes appends the 16 bytes of a UUID that Parse accepts.
func AppendUUIDBytes(dst, text []byte) []byte {
	at := 0
	for _, size := range uuidGroups {
		dst, _ = hex.AppendDecode(dst, text[at:at+2*size])
		at += 2*size + 1
	}
	return dst
}

const (
	lowerHex = 1 << iota
	upperHex
	notHex
)

// hexClass lets a UUID be checked without a branch per character, which its
// random digits would defeat.
var hexClass = func() (class [256]uint8) {
	for c := range class {
		switch {
		case '0' <= c && c <= '9', 'a' <= c && c <= 'f':
			class[c] = lowerHex
		case 'A' <= c && c <= 'F':
			class[c] = upperHex
		default:
			class[c] = notHex
		}
	}
	return class
}()

func parseUUID(text []byte) ([]byte, bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return nil, false
	}
	var seen uint8
	for _, at := range [...]int{0, 4, 9, 14, 19, 24, 28, 32} {
		four := text[at : at+4]
		seen |= hexClass[four[0]] | hexClass[four[1]] | hexClass[four[2]] | hexClass[four[3]]
	}
	if seen&notHex != 0 {
		return nil, false
	}
	if seen&upperHex != 0 {
		return bytes.ToLower(text), true
	}
	return text, true
}
