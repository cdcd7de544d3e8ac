package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/throttle"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/text/units"
)

var errNoTables = errors.New("the list is empty; name a table, or leave the setting out to take them all")

func switchOption(name, help string, field func(*Settings) *bool) Option {
	return Option{Name: name, Help: help, Form: Switch, read: func(s *Settings, text string) error {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			*field(s) = true
		case "false", "no", "off", "0":
			*field(s) = false
		default:
			return fmt.Errorf("%s must be true or false", spelling.Quote(text))
		}
		return nil
	}}
}

// readText takes a check that may be nil.
func readText(field func(*Settings) *string, check func(string) error) func(*Settings, string) error {
	return func(s *Settings, text string) error {
		if check != nil {
			if err := check(text); err != nil {
				return err
			}
		}
		*field(s) = text
		return nil
	}
}

func checkRate(text string) error {
	_, err := throttle.Parse(text)
	return err
}

func checkLookBack(text string) error {
	_, err := paging.ParseLookBack(text)
	return err
}

func readCount(text string, least, most int64) (int64, error) {
	count, err := units.Count(text)
	if err != nil || count < least || count > most {
		return 0, fmt.Errorf("%s must be a whole number from %d to %d, with no separators", spelling.Quote(text), least, most)
	}
	return count, nil
}

func readMaxRejects(s *Settings, text string) (err error) {
	if text == "-1" || strings.EqualFold(text, "unlimited") {
		s.MaxRejects = -1
	} else if s.MaxRejects, err = units.Count(text); err != nil {
		return fmt.Errorf("%s must be a whole number with no separators, or unlimited", spelling.Quote(text))
	}
	return nil
}

func readBacklog(s *Settings, text string) (err error) {
	if s.BacklogBytes, err = units.Size(text); err != nil {
		return fmt.Errorf("%s %w", spelling.Quote(text), err)
	}
	if s.BacklogBytes < 1<<10 {
		return fmt.Errorf("%s is less than 1KiB; give a unit, as in 32GiB", spelling.Quote(text))
	}
	return nil
}

func readCompression(s *Settings, text string) error {
	const highestLevel = 22
	codec, level, leveled := strings.Cut(strings.ToLower(text), "-")
	if codec != "zstd" && (leveled || codec != "none" && codec != "snappy") {
		return fmt.Errorf("%s is none of none, snappy, zstd and zstd-LEVEL", spelling.Quote(text))
	}
	if s.Compression, s.ZstdLevel = codec, 0; !leveled {
		return nil
	}
	number, err := readCount(level, 1, highestLevel)
	s.ZstdLevel = int(number)
	return err
}

func readChunkSize(s *Settings, text string) (err error) {
	const least = 1 << 10
	if s.ChunkBytes, err = units.Size(text); err != nil {
		return fmt.Errorf("%s %w", spelling.Quote(text), err)
	}
	if s.ChunkBytes < least {
		return fmt.Errorf("%s is less than 1KiB; give a unit, as in 16MiB, or count rows with --chunk-rows", spelling.Quote(text))
	}
	return nil
}

func collect(parse func(string) ([]setting, error), field func(*Settings) *[]setting) func(*Settings, string) error {
	return func(s *Settings, text string) error {
		found, err := parse(text)
		*field(s) = append(*field(s), found...)
		return err
	}
}

// readList reads the items between commas. cut takes one off the front of a text.
func readList(text, form string, cut func(text string) (s setting, rest string, err error)) (found []setting, err error) {
	for rest := text; strings.TrimSpace(rest) != ""; rest = strings.TrimPrefix(rest, ",") {
		var s setting
		if s, rest, err = cut(rest); err != nil {
			return nil, malformed(text, form, err)
		}
		found = append(found, s)
	}
	return found, nil
}

var (
	errNoEquals = errors.New(`it has no "="`)
	errNoValue  = errors.New(`nothing follows the "="`)
	errNoTable  = errors.New("it names no table (* stands for all)")
	errDots     = errors.New("a name has too many dots (put double quotes round one that holds a dot)")
)

func malformed(text, form string, why error) error {
	return fmt.Errorf("%s must be %s, but %w", spelling.Quote(text), form, why)
}

func cutTable(text string) (s setting, rest string, err error) {
	s.subject, rest, err = cutReference(text, ",")
	return s, rest, err
}

func readTables(text string) ([]setting, error) { return readList(text, "a list of tables", cutTable) }

func readColumns(text string) ([]setting, error) {
	return readList(text, "a list of TABLE.COLUMN", func(text string) (setting, string, error) {
		s, rest, err := cutTable(text)
		if err == nil && len(s.subject) < 2 {
			err = errNoTable
		}
		return s, rest, err
	})
}

// cutSubject takes a name and "=" off the front of a text.
func cutSubject(text string, leastWords int) (subject reference, rest string, err error) {
	subject, rest, err = cutReference(text, "=")
	rest, found := strings.CutPrefix(rest, "=")
	switch rest = strings.TrimSpace(rest); {
	case err != nil:
	case !found:
		err = errNoEquals
	case rest == "":
		err = errNoValue
	case len(subject) < leastWords:
		err = errNoTable
	}
	return subject, rest, err
}

func readRenames(text, form string, leastOld, mostNew int) ([]setting, error) {
	return readList(text, form, func(text string) (s setting, rest string, err error) {
		if s.subject, rest, err = cutSubject(text, leastOld); err == nil {
			s.name, rest, err = cutReference(rest, ",")
		}
		if err == nil && len(s.name) > mostNew {
			err = errDots
		}
		return s, rest, err
	})
}

func readSchemaRenames(text string) ([]setting, error) { return readRenames(text, "OLD=NEW", 1, 1) }
func readTableRenames(text string) ([]setting, error)  { return readRenames(text, "OLD=NEW", 1, 2) }
func readColumnRenames(text string) ([]setting, error) {
	return readRenames(text, "TABLE.OLD=NEW", 2, 1)
}

func readWatermarks(text string) ([]setting, error) {
	return readList(text, "COLUMN or TABLE=COLUMN", func(text string) (s setting, rest string, err error) {
		s.name, rest, err = cutReference(text, ",=")
		switch column, ofTable := strings.CutPrefix(rest, "="); {
		case err != nil:
		case ofTable:
			s.subject = s.name
			s.name, rest, err = cutReference(column, ",")
		case len(s.name) > 1: // TABLE.COLUMN, as other settings have it
			last := len(s.name) - 1
			s.subject, s.name = s.name[:last], s.name[last:]
		}
		return s, rest, err
	})
}

func readRules(text string) (found []setting, err error) {
	for rest := text; strings.TrimSpace(rest) != ""; {
		var s setting
		scope, after, err := cutReference(rest, ":=,")
		if err != nil {
			return nil, malformed(text, "[TABLE[.COLUMN]:]NAME=ACTION", err)
		}
		if rule, scoped := strings.CutPrefix(after, ":"); scoped {
			s.subject, rest = scope, rule
		}
		var rule string
		rule, rest, _ = strings.Cut(rest, ",")
		if s.rule, err = rules.Parse(strings.TrimSpace(rule)); err != nil {
			return nil, err
		}
		if s.rule.Column != "" {
			return nil, malformed(text, "[TABLE[.COLUMN]:]NAME=ACTION", errors.New(`it has a second ":"`))
		}
		found = append(found, s)
	}
	return found, nil
}

var leadingWhere = regexp.MustCompile(`(?i)^where\s+`)

func readFilter(text string) ([]setting, error) {
	subject, sql, err := cutSubject(text, 1)
	if sql = embeddable(leadingWhere.ReplaceAllString(sql, "")); err == nil && sql == "" {
		err = errNoValue
	}
	if err != nil {
		return nil, malformed(text, "TABLE=CONDITION", err)
	}
	return []setting{{subject: subject, text: sql}}, nil
}

func readQuery(text string) ([]setting, error) {
	subject, sql, err := cutSubject(text, 1)
	switch {
	case err != nil:
	case len(subject) > 2:
		err = errDots
	case dialect.EffectOf(sql) != dialect.ChangesNothing:
		err = errors.New("its SQL is not a query that only reads")
	default:
		return []setting{{subject: subject, text: embeddable(sql)}}, nil
	}
	return nil, malformed(text, "TABLE=SQL", err)
}

// embeddable readies SQL for a place within a statement: it has no closing
// semicolon, and no comment of its last line swallows what follows.
func embeddable(sql string) string {
	sql = strings.TrimRight(sql, "; \t\r\n")
	if last := sql[strings.LastIndexByte(sql, '\n')+1:]; strings.Contains(last, "--") || strings.Contains(last, "#") {
		sql += "\n"
	}
	return sql
}

var (
	quotation   = regexp.MustCompile(`'[^']*'|"[^"]*"|` + "`[^`]*`")
	parentheses = regexp.MustCompile(`\([^();'"` + "`" + `]*\)`)
	beyondType  = regexp.MustCompile(`[(),;#\\'"` + "`" + `]`)
	comment     = regexp.MustCompile(`--|/\*`)
)

func readType(text string) ([]setting, error) {
	subject, sql, err := cutSubject(text, 2)
	bare := quotation.ReplaceAllString(sql, " ")
	commented := comment.MatchString(bare)
	for parentheses.MatchString(bare) {
		bare = parentheses.ReplaceAllString(bare, " ")
	}
	if err == nil && (commented || beyondType.MatchString(bare)) {
		err = errors.New(`what follows the "=" is not one type (give the setting once for each column)`)
	}
	if err != nil {
		return nil, malformed(text, "TABLE.COLUMN=TYPE", err)
	}
	return []setting{{subject: subject, text: sql}}, nil
}
