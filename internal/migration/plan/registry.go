package plan

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// digestDigits is how much of a digest tells two names or texts apart.
const digestDigits = 8

// claim is one thing's wish for a name on the target.
type claim struct {
	kind dialect.NameKind
	// schema and table are the target's. The table is empty in a claim for one.
	schema, table string
	wish          string
	// fallback, if there is one, is a readable name for when the wish is taken.
	fallback string
	// what names the thing for people. It tells it from every rival, and is the same in every run.
	what     string
	standing standing

	name string
	// rival is what else has or wants the wish. It is empty if the wish does not fit.
	rival string
	// displaced says that the user has given the wish to the rival.
	displaced bool
}

// standing decides among claims for one name. The least wins, and in a tie none does.
type standing uint8

// A name that the user gave has none of these.
const (
	inUpperCase standing = 1 << iota
	restyled
	inOtherSchema
	// seldomCopied is a view or a partition, or a name that we invent.
	seldomCopied
	notGiven
)

func standingOf(was, wish string) standing {
	s := notGiven
	if wish != was {
		s |= restyled
	}
	if was != strings.ToLower(was) {
		s |= inUpperCase
	}
	return s
}

// registry hands out the target's names. What a claim gets depends on the set of
// claims alone, and not on their order.
type registry struct {
	naming dialect.Naming
	style  func(string) string
	taken  map[slot]holder
}

type slot struct{ space, schema, table, name string }

type holder struct {
	what string
	// table, if it is not empty, is the key of a table whose own claims may have the name.
	table string
}

func newRegistry(naming dialect.Naming, style func(string) string) *registry {
	return &registry{naming: naming, style: style, taken: map[slot]holder{}}
}

func (r *registry) slotOf(c *claim, name string) slot {
	space, perTable := r.naming.Space(c.kind)
	s := slot{space: space, schema: r.naming.Key(dialect.SchemaName, c.schema), name: r.naming.Key(c.kind, name)}
	if perTable {
		s.table = r.naming.Key(dialect.TableName, c.table)
	}
	return s
}

// reserve keeps the wish of something that exists from all but its own table.
func (r *registry) reserve(c *claim) {
	if at := r.slotOf(c, c.wish); r.taken[at].what == "" {
		r.taken[at] = holder{c.what, r.naming.Key(dialect.TableName, c.table)}
	}
}

func (r *registry) holderOf(c *claim, name string) string {
	held := r.taken[r.slotOf(c, name)]
	if held.table != "" && held.table == r.naming.Key(dialect.TableName, c.table) {
		return ""
	}
	return held.what
}

func (r *registry) fits(kind dialect.NameKind, name string) bool {
	return name != "" && r.naming.Fit(kind, name, 0) == name
}

// settle gives each claim its wish, or else its fallback, or else a name that ends in a hash.
func (r *registry) settle(claims []*claim) {
	claims = r.contest(claims, func(c *claim) string { return c.wish })
	claims = r.contest(claims, func(c *claim) string {
		if c.rival == "" {
			return ""
		}
		return c.fallback
	})
	for _, c := range claims {
		for try := 0; c.name == "" || r.holderOf(c, c.name) != ""; try++ {
			c.name = r.hashed(c.kind, c.wish, c.what, try)
		}
		r.taken[r.slotOf(c, c.name)] = holder{what: c.what}
	}
}

// contest returns the claims that did not get what they asked for.
func (r *registry) contest(claims []*claim, ask func(*claim) string) (losers []*claim) {
	type leaders struct{ first, second *claim }
	contests := make(map[slot]leaders, len(claims))
	for _, c := range claims {
		name := ask(c)
		if !r.fits(c.kind, name) {
			continue
		}
		if held := r.holderOf(c, name); held != "" {
			c.lose(held, false)
			continue
		}
		at := r.slotOf(c, name)
		switch best := contests[at]; {
		case best.first == nil || c.standing < best.first.standing:
			contests[at] = leaders{c, best.first}
		case best.second == nil || c.standing < best.second.standing:
			contests[at] = leaders{best.first, c}
		}
	}
	for _, c := range claims {
		switch best := contests[r.slotOf(c, ask(c))]; {
		case best.first == nil || !r.fits(c.kind, ask(c)):
		case best.first != c:
			c.lose(best.first.what, best.first.standing == 0)
		case best.second != nil && best.second.standing == c.standing:
			c.lose(best.second.what, c.standing == 0)
		default:
			c.name = ask(c)
			continue
		}
		losers = append(losers, c)
	}
	for at, best := range contests {
		r.taken[at] = holder{what: best.first.what}
	}
	return losers
}

// lose remembers only the contest for the wish.
func (c *claim) lose(rival string, displaced bool) {
	if c.rival == "" {
		c.rival, c.displaced = rival, displaced
	}
}

func (r *registry) hashed(kind dialect.NameKind, wish, what string, try int) string {
	suffix := "_" + delivery.Digest(fmt.Sprint(what, " ", try))[:digestDigits]
	if r.style("a") == "A" {
		suffix = strings.ToUpper(suffix)
	}
	return r.naming.Fit(kind, wish, len(suffix)) + suffix
}

// why says what was wrong with the wish of a claim that did not get it.
func (c *claim) why() string {
	if c.rival == "" {
		return "its name is too long for the target, or is one that the target refuses"
	}
	return "its name would collide with " + c.rival
}

var styles = map[string]func(string) string{
	"keep": func(name string) string { return name }, "lower": strings.ToLower, "upper": strings.ToUpper, "snake": snakeCase,
}

// snakeCase makes order_id of OrderID, and line_item of "Line Item".
func snakeCase(name string) string {
	var out []rune
	letters, parted := []rune(name), false
	for i, r := range letters {
		if r != '_' && !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			parted = true
			continue
		}
		if i > 0 && unicode.IsUpper(r) {
			before, rest := letters[i-1], letters[i+1:]
			// The last capital of a run starts a word, as in HTTPServer, but not in IDs.
			plural := len(rest) > 0 && rest[0] == 's' && (len(rest) == 1 || !unicode.IsLower(rest[1]))
			startsWord := len(rest) > 0 && unicode.IsLower(rest[0]) && !plural
			parted = parted || unicode.IsLower(before) || startsWord && (unicode.IsUpper(before) || unicode.IsDigit(before))
		}
		if parted && r != '_' && len(out) > 0 && out[len(out)-1] != '_' {
			out = append(out, '_')
		}
		out, parted = append(out, unicode.ToLower(r)), false
	}
	if len(out) == 0 {
		return name
	}
	return string(out)
}
