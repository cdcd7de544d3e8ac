package expression

import (
	"crypto"
	_ "crypto/md5" // These register the hashes.
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"
)

var hashes = []crypto.Hash{
	crypto.MD5, crypto.SHA1, crypto.SHA224, crypto.SHA256, crypto.SHA384, crypto.SHA512, crypto.SHA512_224, crypto.SHA512_256,
	crypto.SHA3_224, crypto.SHA3_256, crypto.SHA3_384, crypto.SHA3_512,
}

func findHash(name string) (crypto.Hash, error) {
	if strings.EqualFold(name, "SHA") {
		return crypto.SHA1, nil
	}
	at := slices.IndexFunc(hashes, func(h crypto.Hash) bool {
		return strings.EqualFold(name, h.String()) || strings.EqualFold(name, strings.Replace(h.String(), "SHA-", "SHA", 1))
	})
	if at < 0 {
		return 0, fmt.Errorf("unknown algorithm %.40q; the algorithms are %v", name, hashes)
	}
	return hashes[at], nil
}

func digest(subject string, algorithm crypto.Hash) (value, error) {
	hash := algorithm.New()
	_, _ = io.WriteString(hash, subject)
	return text(hex.EncodeToString(hash.Sum(nil))), nil
}

func namedUUID(derive func(uuid.UUID, []byte) uuid.UUID) function {
	namespace := func(source string) (uuid.UUID, error) {
		if id, err := uuid.Parse(source); err == nil || source == "" {
			return id, nil
		}
		return uuid.Nil, fmt.Errorf("the namespace %.40q is not a UUID", source)
	}
	return withParsed(namespace, func(subject string, id uuid.UUID) (value, error) {
		return text(derive(id, []byte(subject)).String()), nil
	})
}

// decoding makes a function whose result must be text.
func decoding(what reason, decode func(string) (string, error)) function {
	return eager(0, 0, func(subject, _, _ value) (value, error) {
		switch decoded, err := decode(subject.String()); {
		case subject.isNull():
			return null, nil
		case err != nil || !utf8.ValidString(decoded):
			return null, fmt.Errorf("%.40q %w", subject, what)
		default:
			return text(decoded), nil
		}
	})
}

func base64Encode(plain string) string { return base64.StdEncoding.EncodeToString([]byte(plain)) }

func base64Decode(encoded string) (string, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	return string(decoded), err
}

var javaQueryEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

func urlEncode(plain string) string { return javaQueryEscapes.Replace(url.QueryEscape(plain)) }

// escaping makes a function that takes null for empty text.
func escaping(escape func(string) string) function {
	return nullary(func(subject value) value { return text(escape(subject.String())) })
}

const jsonSpecials, jsonEscapes = "\"\\/\b\f\n\r\t", `"\/bfnrt`

func escapeJSON(plain string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(plain)) {
		switch at := strings.IndexRune(jsonSpecials, rune(unit)); {
		case at >= 0:
			out = append(out, '\\', jsonEscapes[at])
		case unit < ' ' || unit > '~':
			out = fmt.Appendf(out, `\u%04X`, unit)
		default:
			out = append(out, byte(unit))
		}
	}
	return string(out)
}

var jsonEscape = regexp.MustCompile(`(?s)(?:\\u[[:xdigit:]]{4})+|\\.?`)

func unescapeJSON(escaped string) string {
	return jsonEscape.ReplaceAllStringFunc(escaped, func(escape string) string {
		if len(escape) < len(`\u0000`) {
			if at := strings.Index(jsonEscapes, escape[1:]); at >= 0 && len(escape) == 2 {
				return jsonSpecials[at : at+1]
			}
			return escape[1:]
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

var xmlEntities = map[rune]string{'"': "&quot;", '&': "&amp;", '<': "&lt;", '>': "&gt;", '\'': "&apos;"}

// escapeXML leaves out the characters that XML 1.0 cannot hold.
func escapeXML(plain string) string {
	var out strings.Builder
	for _, c := range plain {
		switch entity := xmlEntities[c]; {
		case entity != "":
			out.WriteString(entity)
		case c < ' ' && c != '\t' && c != '\n' && c != '\r', c == 0xFFFE, c == 0xFFFF:
		case c >= 0x7F && c <= 0x9F && c != 0x85:
			fmt.Fprintf(&out, "&#%d;", c)
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

var xmlEntity = regexp.MustCompile(`&(?:quot|amp|lt|gt|apos|#\d{1,7}|#[xX][[:xdigit:]]{1,6});`)

func unescapeXML(escaped string) string {
	return xmlEntity.ReplaceAllStringFunc(escaped, func(entity string) string {
		// HTML reads some numbers as Windows-1252.
		digits, base := strings.ToLower(strings.Trim(entity, "&#;")), 10
		if digits[0] == 'x' {
			digits, base = digits[1:], 16
		}
		if number, err := strconv.ParseInt(digits, base, 32); err == nil {
			return string(rune(number))
		}
		return html.UnescapeString(entity)
	})
}

func escapeCSV(plain string) string {
	if !strings.ContainsAny(plain, ",\"\r\n") {
		return plain
	}
	return `"` + strings.ReplaceAll(plain, `"`, `""`) + `"`
}

func unescapeCSV(escaped string) string {
	if len(escaped) < 2 || escaped[0] != '"' || escaped[len(escaped)-1] != '"' {
		return escaped
	}
	return strings.ReplaceAll(escaped[1:len(escaped)-1], `""`, `"`)
}
