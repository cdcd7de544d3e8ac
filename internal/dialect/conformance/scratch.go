package conformance

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// scratch names the tables of one part, and remembers them so that they can be dropped.
type scratch struct {
	prefix string

	mu    sync.Mutex
	names []string
}

// The starts of the names that are not those of tables.
const viewName, collationName = "view_", "collation_"

// fold spells a name as the server takes it without quotes.
func (s *suite) fold(name string) string {
	if s.naming.Upper {
		return strings.ToUpper(name)
	}
	return name
}

// table gives the name in the database of one of the part's tables.
func (s *suite) table(name string) schema.TableName {
	if name == strings.ToLower(name) {
		name = s.fold(name)
	}
	name = s.fold(s.scratch.prefix) + name
	s.scratch.mu.Lock()
	defer s.scratch.mu.Unlock()
	if !slices.Contains(s.scratch.names, name) {
		s.scratch.names = append(s.scratch.names, name)
	}
	return schema.TableName{Name: name}
}

func (s *suite) quoted(name string) string { return s.db.QuoteTable(s.table(name)) }

var placeholder = regexp.MustCompile(`\{\{(\w+)\}\}`)

// sql fills in each {{WORD}} of the engine, and each {{table}} of the part.
func (s *suite) sql(template string) string {
	return placeholder.ReplaceAllStringFunc(template, func(found string) string {
		name := found[2 : len(found)-2]
		if word, known := s.engine.words[name]; known {
			return word
		} else if word, known := sharedWords[name]; known {
			return word
		}
		return s.quoted(name)
	})
}

// sweep drops what the part may have made, and returns what would not go.
func (c *scratch) sweep(ctx context.Context, db dialect.Database, engine *engine) (left []string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	left = slices.Clone(c.names)
	slices.Reverse(left)
	// A table that another refers to goes in a later round.
	for before := -1; len(left) > 0 && len(left) != before; {
		before, err = len(left), nil
		left = slices.DeleteFunc(left, func(name string) bool {
			kind, ending := "TABLE ", engine.words["PURGE"]
			switch short := strings.ToLower(name[len(c.prefix):]); {
			case strings.HasPrefix(short, viewName):
				kind, ending = "VIEW ", ""
			case strings.HasPrefix(short, collationName):
				kind = "COLLATION IF EXISTS "
			}
			refusal := dialect.Apply(ctx, db, dialect.Step{What: "drop " + name, SQL: []string{"DROP " + kind + db.Quote(name) + ending}}, false)
			if refusal == nil || kind != "COLLATION IF EXISTS " && isAbsent(ctx, db, name) {
				return true
			}
			err = cmp.Or(err, refusal)
			return false
		})
	}
	return left, err
}

func isAbsent(ctx context.Context, db dialect.Database, name string) bool {
	conn, err := db.Reader(ctx)
	if err != nil {
		return false
	}
	defer conn.Release()
	_, err = conn.Describe(ctx, schema.TableName{Name: name})
	return dialect.CauseOf(err) == dialect.Missing
}
