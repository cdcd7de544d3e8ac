package mysql

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

var _ dialect.Screener = syntax{}

func (syntax) Screen(p dialect.Passage) dialect.Screen {
	to, s := parseType(p.To.Type.SQL), serverOf(p.Target)
	to.name = cmp.Or(typeAliases[to.name], to.name)
	var guards []guard
	// An ENUM may hold a blank that its server put for a bad value, and refuses when it is offered.
	if p.Source.Product != p.Target.Product || p.From.SQL != p.To.Type.SQL || to.name == "enum" {
		if check := guardFor(to, p.To.Type.Kind, s); check != nil {
			guards = append(guards, check)
		}
		if p.Family == schema.JSON {
			guards = append(guards, guardNesting(s))
		}
		if has := repertoires[to.charset]; has != nil && p.From.Kind != record.UUID {
			guards = append(guards, guardRepertoire(to.charset, has))
		}
	}
	if packet := maxPacketOf(p.Target); min(longest(p.To.Type), longest(p.From)) > int64(packet-packetSlack) {
		guards = append(guards, func(v *record.Value) error { return checkSize(len(v.Bytes), packet) })
	}
	if len(guards) == 0 {
		return nil
	}
	return func(v record.Value) error {
		for _, check := range guards {
			if err := check(&v); err != nil {
				return err
			}
		}
		return nil
	}
}

// repertoires are the common character sets that lack some characters.
var repertoires = map[string]func(r rune) bool{"ascii": inASCII, "latin1": inLatin1, "utf8": inBasicPlane, "utf8mb3": inBasicPlane, "ucs2": inBasicPlane}

func inASCII(r rune) bool      { return r < utf8.RuneSelf }
func inBasicPlane(r rune) bool { return r <= 0xffff }

// inLatin1 is Windows-1252, whose five unused bytes stand for themselves.
func inLatin1(r rune) bool {
	_, has := charmap.Windows1252.EncodeRune(r)
	return has || r == 0x81 || r == 0x8d || r == 0x8f || r == 0x90 || r == 0x9d
}

func guardRepertoire(charset string, has func(rune) bool) guard {
	lacking := errors.New("it has a character that " + charset + " lacks")
	return func(v *record.Value) error {
		if bytes.ContainsFunc(v.Bytes, func(r rune) bool { return !has(r) }) {
			return lacking
		}
		return nil
	}
}

func guardNesting(s server) guard {
	most := 100
	if s.mariaDB {
		most = 31
	}
	tooDeep := fmt.Errorf("it is nested more than %d deep", most)
	return func(v *record.Value) error {
		depth, quoted := 0, false
		for i := 0; i < len(v.Bytes); i++ {
			switch c := v.Bytes[i]; {
			case c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case quoted:
			case c == ']' || c == '}':
				depth--
			case c == '[' || c == '{':
				if depth++; depth > most {
					return tooDeep
				}
			}
		}
		return nil
	}
}

// maxPacketOf gives the product's default for a server that is only assumed.
func maxPacketOf(target schema.Server) int {
	if packet, err := strconv.Atoi(target.Settings["max_allowed_packet"]); err == nil {
		return packet
	}
	if target.Product == productMariaDB {
		return 16 << 20
	}
	return 64 << 20
}

// longest bounds the bytes of a type's values.
func longest(t schema.Type) int64 {
	switch t.Kind {
	case record.String:
		return cmp.Or(t.MaxBytes, t.Length*utf8.UTFMax, math.MaxInt64)
	case record.Bytes, record.Null:
		return cmp.Or(t.Length, math.MaxInt64)
	}
	return 0
}
