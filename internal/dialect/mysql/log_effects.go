package mysql

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// statementEffect is what a logged statement may have done. The server has run it,
// so it is well formed. In doubt, the effect is overstated.
type statementEffect struct {
	operation change.Operation
	// A name with only a Schema stands for a whole database.
	tables   []schema.TableName
	anyTable bool
	// through has every name in a statement that writes rows, since one may lead to other tables.
	through []schema.TableName
}

// phrase is the rest of a statement.
type phrase struct {
	words    []string
	database string
}

func effectOf(sql, database string, plainBackslashes bool) statementEffect {
	l := lexicon
	l.Backslashes = !plainBackslashes
	p := &phrase{database: database}
	for _, word := range l.Words(sql) {
		p.words = append(p.words, word)
	}
	for p.skip("SET", "STATEMENT") {
		p.skipPast("FOR")
	}
	switch verb := p.keyword(); verb {
	case "TRUNCATE":
		p.skip("TABLE")
		return p.on(change.Truncate)
	case "ALTER":
		return p.alter()
	case "CREATE":
		return p.create()
	case "DROP":
		return p.drop()
	case "RENAME", "REPAIR":
		if p.skip("USER") || p.skip("VIEW") {
			return statementEffect{}
		}
		return statementEffect{operation: change.Replace, tables: p.names()}
	case "", "ANALYZE", "OPTIMIZE", "FLUSH", "GRANT", "REVOKE", "SET", "INSTALL", "UNINSTALL":
		return statementEffect{}
	default:
		return p.write(verb)
	}
}

func (p *phrase) write(verb string) statementEffect {
	names := p.names()
	// A SELECT is logged only for a function that has written.
	effect := statementEffect{operation: change.Replace, tables: names, through: names, anyTable: verb == "SELECT" || verb == "DO"}
	if verb == "INSERT" || verb == "REPLACE" {
		p.skipAny("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO")
		effect.tables = []schema.TableName{p.name()}
	}
	return effect
}

func (p *phrase) create() statementEffect {
	replaces := p.skip("OR", "REPLACE")
	p.skipAny("ONLINE", "OFFLINE", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR")
	if p.skip("DEFINER") {
		for len(p.words) > 0 && !p.at("TRIGGER", "VIEW", "PROCEDURE", "FUNCTION", "EVENT", "PACKAGE") {
			p.keyword()
		}
	}
	switch p.keyword() {
	case "TABLE", "SEQUENCE":
		// It is logged also if the table was there. If that had been dropped, the DROP has told.
		if p.skip("IF", "NOT", "EXISTS") && !slices.ContainsFunc(p.words, func(word string) bool { return strings.EqualFold(word, "SELECT") }) {
			return p.on(change.Alter)
		}
		return p.on(change.Replace)
	case "INDEX", "TRIGGER":
		p.skipPast("ON")
		return p.on(change.Alter)
	case "DATABASE", "SCHEMA":
		if replaces {
			return p.onDatabase()
		}
	}
	return statementEffect{}
}

func (p *phrase) drop() statementEffect {
	p.skipAny("ONLINE", "OFFLINE")
	object := p.keyword()
	switch p.skip("IF", "EXISTS"); object {
	case "TABLE", "TABLES":
		return statementEffect{operation: change.Replace, tables: p.names()}
	case "INDEX":
		p.skipPast("ON")
		return p.on(change.Alter)
	case "DATABASE", "SCHEMA":
		return p.onDatabase()
	}
	return statementEffect{}
}

func (p *phrase) alter() statementEffect {
	p.skipAny("ONLINE", "OFFLINE")
	losesRows := p.skip("IGNORE")
	if p.skipAny("ONLINE", "OFFLINE"); !p.skip("TABLE") {
		return statementEffect{}
	}
	p.skip("IF", "EXISTS")
	effect := p.on(change.Alter)
	// A name that passes from one column to another changes values, and perhaps no type.
	given, taken := map[string]bool{}, map[string]bool{}
	rename := func(from, to string) {
		if from != to {
			taken[from], given[to] = true, true
		}
	}
	for len(p.words) > 0 {
		switch word := p.keyword(); {
		case word == ".":
			p.keyword()
		case word == "TABLE": // with which a partition is exchanged, or to which it is converted
			effect.tables, losesRows = append(effect.tables, p.name()), true
		case word == "ENGINE":
			p.skip("=")
			losesRows = losesRows || len(p.words) > 0 && strings.EqualFold(strings.Trim(p.words[0], "`'\""), "BLACKHOLE")
		case p.at("PARTITION", "SUBPARTITION", "TABLESPACE"):
			losesRows = losesRows || slices.Contains([]string{"DROP", "TRUNCATE", "REORGANIZE", "REPAIR", "DISCARD", "IMPORT"}, word)
		case p.at("INDEX", "KEY", "CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK", "DEFAULT", "SYSTEM", "PERIOD"):
		case word == "RENAME" && !p.at("COLUMN"):
			p.skipAny("TO", "AS", "=")
			effect.tables, losesRows = append(effect.tables, p.name()), true
		case word == "RENAME" || word == "CHANGE":
			from := p.column()
			p.skip("TO")
			rename(from, p.column())
		case word == "DROP":
			taken[p.column()] = true
		case word == "ADD":
			given[p.column()] = true
		}
	}
	for name := range taken {
		losesRows = losesRows || given[name]
	}
	if losesRows {
		effect.operation = change.Replace
	}
	return effect
}

func (p *phrase) on(operation change.Operation) statementEffect {
	return statementEffect{operation: operation, tables: []schema.TableName{p.name()}}
}

func (p *phrase) onDatabase() statementEffect {
	return statementEffect{operation: change.Replace, tables: []schema.TableName{{Schema: p.identifier()}}}
}

// keyword takes a word. A quoted one keeps its quotes, and so equals no keyword.
func (p *phrase) keyword() string {
	if len(p.words) == 0 {
		return ""
	}
	word := p.words[0]
	p.words = p.words[1:]
	return strings.ToUpper(word)
}

func (p *phrase) at(keywords ...string) bool {
	return len(p.words) > 0 && slices.ContainsFunc(keywords, func(keyword string) bool { return strings.EqualFold(p.words[0], keyword) })
}

// skip takes the keywords if they all come next, in order.
func (p *phrase) skip(keywords ...string) bool {
	if len(p.words) < len(keywords) || !slices.EqualFunc(p.words[:len(keywords)], keywords, strings.EqualFold) {
		return false
	}
	p.words = p.words[len(keywords):]
	return true
}

func (p *phrase) skipAny(keywords ...string) {
	for p.at(keywords...) {
		p.words = p.words[1:]
	}
}

func (p *phrase) skipPast(keyword string) {
	for len(p.words) > 0 && p.keyword() != keyword {
		continue
	}
}

// identifier takes "text" for a name too, as it is under ANSI_QUOTES.
func (p *phrase) identifier() string {
	if len(p.words) == 0 {
		return ""
	}
	word := p.words[0]
	p.words = p.words[1:]
	if quote := word[:1]; len(word) > 2 && (quote == "`" || quote == `"`) {
		return strings.ReplaceAll(word[1:len(word)-1], quote+quote, quote)
	}
	return word
}

func (p *phrase) column() string {
	p.skipAny("COLUMN", "IF", "NOT", "EXISTS", "(")
	return strings.ToLower(p.identifier())
}

func (p *phrase) name() schema.TableName {
	p.skip(".")
	first := p.identifier()
	if p.skip(".") {
		return schema.TableName{Schema: first, Name: p.identifier()}
	}
	return schema.TableName{Schema: p.database, Name: first}
}

// names reads every remaining word as if it named a table, and takes none.
func (p *phrase) names() []schema.TableName {
	rest := *p
	names, seen := []schema.TableName{}, map[schema.TableName]bool{}
	for len(rest.words) > 0 {
		if name := rest.name(); name.Name != "" && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}
