package expression

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/text/spelling"
)

// step applies a function, with its arguments, to a subject.
type step func(file FlowFile, subject value) (value, error)

// many is the most arguments of a function that takes a list.
const many = math.MaxInt

type function struct {
	least, most int
	// bind checks and prepares what it can before any flowfile is seen.
	bind func(args []operand) (step, error)
}

// starters begin an expression; they take no subject.
var starters = map[string]function{
	"now":           {0, 0, now},
	"nextInt":       nullary(func(value) value { return integer(sequence.Add(1) - 1) }),
	"random":        nullary(func(value) value { return integer(rand.Int64()) }),
	"hostname":      eager(0, 1, hostname),
	"getStateValue": {1, 1, getStateValue},
	"UUID":          nullary(func(value) value { return text(uuid.NewString()) }),
	"literal":       unary(func(_, arg value) value { return arg }),
}

var functions = map[string]function{
	"isNull":  nullary(func(s value) value { return boolean(s.isNull()) }),
	"notNull": nullary(func(s value) value { return boolean(!s.isNull()) }),
	"isEmpty": nullary(func(s value) value { return boolean(isEmpty(s)) }),
	"not":     nullary(not),
	"and":     logical(false),
	"or":      logical(true),
	"ifElse":  {2, 2, ifElse},

	"equals":           predicate(func(s, arg string) bool { return s == arg }),
	"equalsIgnoreCase": predicate(strings.EqualFold),
	"contains":         predicate(strings.Contains),
	"startsWith":       predicate(strings.HasPrefix),
	"endsWith":         predicate(strings.HasSuffix),
	"in":               {1, many, in},
	"matches":          searching((*Pattern).MatchWhole),
	"find":             searching((*Pattern).MatchString),

	"gt":        comparison(func(order int) bool { return order > 0 }),
	"ge":        comparison(func(order int) bool { return order >= 0 }),
	"lt":        comparison(func(order int) bool { return order < 0 }),
	"le":        comparison(func(order int) bool { return order <= 0 }),
	"plus":      arithmetic('+'),
	"minus":     arithmetic('-'),
	"multiply":  arithmetic('*'),
	"divide":    arithmetic('/'),
	"mod":       arithmetic('%'),
	"toNumber":  toNumber,
	"toDecimal": toDecimal,
	"round":     {1, 1, round},
	"toRadix":   {1, 2, toRadix},
	"fromRadix": withParsed(radixOf, fromRadix),

	"append":              unary(func(s, arg value) value { return text(s.String() + arg.String()) }),
	"prepend":             unary(func(s, arg value) value { return text(arg.String() + s.String()) }),
	"length":              nullary(func(s value) value { return integer(int64(utf8.RuneCountInString(s.String()))) }),
	"toUpper":             mapping(strings.ToUpper),
	"toLower":             mapping(strings.ToLower),
	"trim":                mapping(trim),
	"replace":             eager(2, 2, replace),
	"replaceAll":          replaceMatches(true),
	"replaceFirst":        replaceMatches(false),
	"replaceNull":         fallback(value.isNull),
	"replaceEmpty":        fallback(isEmpty),
	"substring":           eager(1, 2, substring),
	"substringBefore":     cut(strings.Index, false),
	"substringBeforeLast": cut(strings.LastIndex, false),
	"substringAfter":      cut(strings.Index, true),
	"substringAfterLast":  cut(strings.LastIndex, true),
	"indexOf":             position(strings.Index),
	"lastIndexOf":         position(strings.LastIndex),
	"padLeft":             pad(true),
	"padRight":            pad(false),
	"repeat":              eager(1, 2, repeat),
	"toString":            mapping(func(s string) string { return s }),

	"join":                 unary(func(s, _ value) value { return text(s.String()) }),
	"count":                nullary(counted),
	"getDelimitedField":    {1, 5, getDelimitedField},
	"unique":               listing(unique),
	"compactDelimitedList": listing(withoutEmpty),
	"trimDelimitedList":    listing(withoutEmptyEnds),
	"jsonPath":             {1, 1, jsonPath},
	"isJson":               nullary(isJSON),

	"escapeJson":   escaping(escapeJSON),
	"unescapeJson": escaping(unescapeJSON),
	"escapeXml":    escaping(escapeXML),
	"unescapeXml":  escaping(unescapeXML),
	"escapeCsv":    escaping(escapeCSV),
	"unescapeCsv":  escaping(unescapeCSV),
	"urlEncode":    mapping(urlEncode),
	"urlDecode":    decoding("is not URL-encoded UTF-8", url.QueryUnescape),
	"base64Encode": mapping(base64Encode),
	"base64Decode": decoding("is not base64 of UTF-8 text", base64Decode),
	"hash":         withParsed(findHash, digest),
	"UUID3":        namedUUID(uuid.NewMD5),
	"UUID5":        namedUUID(uuid.NewSHA1),

	"format":        formatting(true),
	"formatInstant": formatting(false),
	"toDate":        toMoment(false),
	"toInstant":     toMoment(true),
	"isValidDate":   {1, 2, isValidDate},
	"toMicros":      sinceEpoch(1e3),
	"toNanos":       sinceEpoch(1e6),
}

// lacking are the functions of NiFi's that are not here.
var lacking = strings.Fields(`escapeHtml3 escapeHtml4 unescapeHtml3 unescapeHtml4 jsonPathAdd jsonPathSet jsonPathPut jsonPathDelete
	math ip thread getUri evaluateELString replaceByPattern isValidInstant plusDuration minusDuration plusInstantDuration minusInstantDuration`)

func lookUp(name string, hasSubject bool) (function, error) {
	starter, starts := starters[name]
	follower, follows := functions[name]
	if selector, selects := selectors[name]; selects {
		starter, starts = function{selector.least, selector.most, func([]operand) (step, error) { return nil, nil }}, true
	}
	switch {
	case slices.Contains(lacking, name):
		return function{}, fmt.Errorf("NiFi's function %s is not supported", name)
	case starts && hasSubject:
		return function{}, fmt.Errorf("%s takes no subject; start an expression with it", name)
	case follows && !hasSubject:
		return function{}, fmt.Errorf("%s needs a subject, as in ${filename:%[1]s(...)}", name)
	case starts:
		return starter, nil
	case follows:
		return follower, nil
	}
	names := slices.Concat(slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(starters)), slices.Sorted(maps.Keys(selectors)))
	if closest := spelling.Closest(name, names); closest != "" {
		return function{}, fmt.Errorf("unknown function %.40q; did you mean %q?", name, closest)
	}
	return function{}, fmt.Errorf("unknown function %.40q; docs/reference/expression-language.md lists the functions", name)
}

func (f function) arity() string {
	switch {
	case f.most == many:
		return fmt.Sprintf("%d or more arguments", f.least)
	case f.least != f.most:
		return fmt.Sprintf("%d to %d arguments", f.least, f.most)
	case f.most == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.most)
}
