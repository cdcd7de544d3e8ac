package csvfile

import (
	"errors"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
)

// maxTitleRows bounds the lines, empty ones too, between a title and the header.
const maxTitleRows = 4

// possibleTitle is a refusal that skipping so many lines may mend.
type possibleTitle struct {
	error
	lines int64
}

// suspectTitle marks the refusal of a wider row if what is above it cannot be a table
// of its own: one line, or a few that have one value each.
func (s *survey) suspectTitle(err error) error {
	_, wider := errors.AsType[widerRow](err)
	if wider && (s.rows == 0 || len(s.layout.sources) == 1 && s.rows <= maxTitleRows) {
		return possibleTitle{err, s.first - 1}
	}
	return err
}

// hasEvidentHeader reports that every column has a word for its name, though one is of
// numbers or dates. Such a line cannot be a row.
func (l *Layout) hasEvidentHeader(spelling cell.Spelling) bool {
	parser := cell.Parser{Spelling: spelling}
	return len(l.sources) > 1 && slices.ContainsFunc(l.kinds, func(kind record.Kind) bool { return kind != record.String }) &&
		!slices.ContainsFunc(l.names, func(name string) bool {
			return isNumberLike([]byte(name)) || looksLikeData(&parser, []byte(name))
		})
}
