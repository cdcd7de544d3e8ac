package apply

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// fault is a transaction that cannot be applied. Its cause is a *Halt or ErrStale.
type fault struct {
	place place
	cause error
}

func (f *fault) Error() string { return f.cause.Error() }

func (t *table) reload() string { return spelling.Flag("reload", t.Name) }

// halt takes the row from its key onwards, which may be nil.
func (t *table) halt(txn *transaction, row record.Row, cause error) *Halt {
	subject, wayOut := "table "+t.Name, t.reload()
	if row != nil {
		subject += ", row " + t.describe(row)
	}
	column, rule := "", ""
	if unfit, ok := errors.AsType[*misfit](cause); ok {
		rule = unfit.rule
	} else if refusal, ok := errors.AsType[*dialect.Error](cause); ok {
		if rule = t.suggest(row, refusal.Column); refusal.Column != "" && !strings.HasPrefix(cause.Error(), "column ") {
			column = "column " + refusal.Column + ": "
		}
	}
	if rule != "" {
		wayOut = "--rule " + rule + ", or " + wayOut
	}
	return &Halt{spelling.Printable(fmt.Sprintf("%s, at %s: %s%v; use %s", subject, txn.Position, column, cause, wayOut))}
}

// suggest looks for a rule that the server's refusal calls for, in any column unless one is named.
func (t *table) suggest(row record.Row, name string) string {
	for _, at := range t.written {
		if c := &t.columns[at]; at < len(row) && !isUnchanged(row[at]) && (name == "" || name == c.to.Name) {
			if v := row[at]; len(rules.NewMender(t.Rules, c.to).Mend(&v)) == 0 {
				if rule := rules.Suggest(c.to, row[at]); rule != "" {
					return rule
				}
			}
		}
	}
	return ""
}

func (t *table) describe(row record.Row) string {
	const mostColumns, mostCharacters = 6, 40
	var parts []string
	for i, v := range row[:min(t.keys, len(row), mostColumns)] {
		var text string
		switch v.Kind {
		case record.Null, record.Unchanged:
			text = strings.ToUpper(v.Kind.String())
		case record.Bytes:
			text = fmt.Sprintf("x'%.*x'", mostCharacters/2, v.Bytes)
		case record.String:
			text = strconv.Quote(fmt.Sprintf("%.*s", mostCharacters, v.Bytes))
		default:
			text = fmt.Sprintf("%.*s", mostCharacters, value.AppendText(nil, v))
		}
		parts = append(parts, t.columns[i].from.Name+"="+text)
	}
	return strings.Join(parts, ", ")
}

// isRefusal reports that the fault lies with the changes, so that other runs of them may do.
func isRefusal(err error) bool {
	_, unfit := errors.AsType[*misfit](err)
	return unfit || dialect.IsRefusal(err)
}
