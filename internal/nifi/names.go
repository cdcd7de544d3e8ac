package nifi

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/internal/text/spelling"
)

const longestName = 48

var (
	// wordStart finds the capitals that start a word in ExecuteSQLRecord.
	wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})|([\p{Lu}\pN])(\p{Lu}\p{Ll}{2})`)
	products  = strings.NewReplacer(
		"FlowFile", "Flowfile", "PostgreSQL", "Postgresql", "MySQL", "Mysql", "MariaDB", "Mariadb", "SQLite", "Sqlite", "NiFi", "Nifi")
)

// snake makes a name that needs no quotes, in a flow file or in a shell.
func snake(name string) string {
	name = fullSnake(name)
	if letters := []rune(name); len(letters) > longestName {
		name = string(letters[:longestName+1])
		if end := strings.LastIndexByte(name, '_'); end > 0 {
			return name[:end]
		}
	}
	return name
}

func fullSnake(name string) string {
	name = wordStart.ReplaceAllString(products.Replace(hidePasswords(name)), "$1$3 $2$4")
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }), "_"))
}

// namer gives out names that differ in more than case and punctuation.
// It holds the last number that each has had.
type namer map[string]int

func (taken namer) unique(name, separator string) string {
	candidate, key := name, spelling.Snake(name)
	for taken[spelling.Snake(candidate)] > 0 {
		taken[key]++
		candidate = name + separator + strconv.Itoa(taken[key])
	}
	taken[spelling.Snake(candidate)] = 1
	return candidate
}

func baseName(from *export.Component) string {
	if from.Kind == export.Processor || from.Kind == export.Service {
		return cmp.Or(snake(from.Name), snake(className(from.Type)), string(from.Kind))
	}
	return cmp.Or(snake(from.Name), snake(string(from.Kind)))
}

// nameNodes adds the group to a name that several groups use, as they do "in" and "out". A processor's
// own name stays in front, since a card on the canvas shows only the start.
func nameNodes(nodes []*component) {
	first, shared := map[string]*export.Group{}, map[string]bool{}
	for _, n := range nodes {
		name := baseName(n.from)
		first[name] = cmp.Or(first[name], n.from.Group)
		shared[name] = shared[name] || first[name] != n.from.Group
	}
	taken := namer{}
	for _, n := range nodes {
		name := baseName(n.from)
		if group := snake(n.from.Group.Name); shared[name] && n.from.Group.Parent != nil && group != "" && group != name {
			if n.isJunction() {
				name = group + "_" + name
			} else {
				name += "_" + group
			}
		}
		n.name = taken.unique(name, "_")
	}
}

func groupPaths(root *export.Group) map[*export.Group]string {
	paths := map[*export.Group]string{}
	root.Walk(func(parent *export.Group) {
		siblings := namer{}
		for _, g := range parent.Groups {
			name := siblings.unique(cmp.Or(title(strings.ReplaceAll(hidePasswords(g.Name), "/", "-")), "Group"), " ")
			paths[g] = strings.TrimPrefix(paths[parent]+"/"+name, "/")
		}
	})
	return paths
}

// title is a name of NiFi's, made fit to show.
func title(name string) string {
	letters := []rune(oneLine(hidePasswords(name)))
	return strings.TrimSpace(string(letters[:min(len(letters), 100)]))
}

// oneLine makes a space of whatever could end a line or steer a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

var hashesAndBrace = regexp.MustCompile(`(#+)\{`)

// plainText keeps the flow file's reader from finding a parameter in a text.
func plainText(text string) string {
	return hashesAndBrace.ReplaceAllString(hidePasswords(text), "$1$1{")
}
