package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// roundingNotes say that a value was brought to its column's type.
var roundingNotes = []uint16{1265, 1292}

// computed names the columns of a table that the server fills: the generated ones, and those with ON UPDATE.
type computed struct{ generated, stamped []string }

// findGenerated bounds a statement's rows, so that the notes on generated columns
// leave room for every other warning in the list that the server keeps.
func (l *loader) findGenerated(ctx context.Context) error {
	const field, extra, spareWarnings = 0, 5, 4
	var known bool
	if l.computed, known = l.link.computed.Recall(l.Load); !known {
		columns, err := l.link.texts(ctx, "SHOW COLUMNS FROM "+quoteTable(l.Table))
		if err != nil {
			return err
		}
		for _, column := range columns {
			if strings.Contains(column[extra], " GENERATED") {
				l.generated = append(l.generated, column[field])
			}
			if strings.Contains(strings.ToUpper(column[extra]), "ON UPDATE") {
				l.stamped = append(l.stamped, column[field])
			}
		}
		l.link.computed.Keep(l.Load, l.computed)
	}
	notesPerRow := len(l.generated)
	if l.Statement != dialect.Insert { // the server computes the row that is offered, the old one and the new one
		notesPerRow *= 4
	}
	if notesPerRow > 0 {
		l.statementRows = max(1, (l.link.server.maxWarnings-spareWarnings)/notesPerRow)
	}
	return nil
}

// roundsGenerated reports that a warning is only about the rounding of a value
// that the server has computed, as its column's type asks.
func (l *loader) roundsGenerated(level string, number uint16, message string) bool {
	message = rowNumber.ReplaceAllString(message, "")
	isAbout := func(name string) bool { return strings.HasSuffix(message, " for column '"+name+"'") }
	return level == "Note" && slices.Contains(roundingNotes, number) && slices.ContainsFunc(l.generated, isAbout) &&
		!slices.ContainsFunc(l.Columns, func(sent schema.Column) bool { return isAbout(sent.Name) })
}
