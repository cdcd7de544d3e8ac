package database

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/levada-flow/levada/internal/table/schema"
)

// closingQuote maps each way of opening a quoted name to its end.
var closingQuote = map[byte]byte{'"': '"', '`': '`', '[': ']'}

// parseTableName reads "table" or "schema.table". A part that holds a dot is
// quoted with "..", `..` or [..], whichever the database.
func parseTableName(text string) (schema.TableName, error) {
	first, rest, ok := cutName(text)
	if ok && rest == "" {
		return schema.TableName{Name: first}, nil
	}
	if after, dotted := strings.CutPrefix(rest, "."); ok && dotted {
		if second, rest, ok := cutName(after); ok && rest == "" {
			return schema.TableName{Schema: first, Name: second}, nil
		}
	}
	return schema.TableName{}, fmt.Errorf(
		"%q is not a table name: write table or schema.table (the database is the URL's), with double quotes round a part that holds a dot", text)
}

// cutName takes one name, bare or quoted, off the front of text.
func cutName(text string) (name, rest string, ok bool) {
	text = strings.TrimSpace(text)
	if text == "" {
		return "", "", false
	}
	closing, quoted := closingQuote[text[0]]
	if !quoted {
		name, _, _ = strings.Cut(text, ".")
		return strings.TrimSpace(name), text[len(name):], name != ""
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == closing {
			if i++; i == len(text) || text[i] != closing {
				return string(unquoted), strings.TrimSpace(text[i:]), len(unquoted) > 0
			}
		}
		unquoted = append(unquoted, text[i])
	}
	return "", "", false
}

// unquoteName strips the quotes from a column name that a user typed.
func unquoteName(text string) string {
	if name, rest, ok := cutName(text); ok && rest == "" {
		return name
	}
	return text
}

// findColumn returns the index of the column with exactly this name or,
// failing that, of the only one that has it in any letter case.
func findColumn(table *schema.Table, name string) (int, error) {
	var alike []int
	for i, column := range table.Columns {
		if column.Name == name {
			return i, nil
		}
		if strings.EqualFold(column.Name, name) {
			alike = append(alike, i)
		}
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	if len(alike) > 1 {
		return -1, fmt.Errorf("table %s has both %q and %q; spell %q as one of them",
			table.Name, table.Columns[alike[0]].Name, table.Columns[alike[1]].Name, name)
	}
	return -1, fmt.Errorf("table %s has no column %q%s", table.Name, name, suggestColumn(table, name))
}

func suggestColumn(table *schema.Table, name string) string {
	suggestion, nearest := "", len(name)/3+2
	for _, column := range table.Columns {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(column.Name))
		if distance < nearest {
			suggestion, nearest = fmt.Sprintf("; did you mean %q?", column.Name), distance
		}
	}
	return suggestion
}

// findColumns looks up names that a user typed, which may be quoted.
func findColumns(table *schema.Table, names []string) ([]schema.Column, error) {
	var columns []schema.Column
	for _, name := range names {
		i, err := findColumn(table, unquoteName(name))
		if err != nil {
			return nil, err
		}
		columns = append(columns, table.Columns[i])
	}
	return columns, nil
}
