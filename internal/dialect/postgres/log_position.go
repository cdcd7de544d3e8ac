package postgres

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

// A position is the LSN at which some record of the log ends, and a transaction's is
// that at which its commit record starts. A snapshot's Seen is XMIN:XMAX:OPEN,...@LSN.

// parseLSN is strict where pglogrepl's passes over what follows the number.
func parseLSN(text string) (pglogrepl.LSN, bool) {
	upper, lower, _ := strings.Cut(text, "/")
	high, highErr := strconv.ParseUint(upper, 16, 32)
	low, lowErr := strconv.ParseUint(lower, 16, 32)
	if highErr != nil || lowErr != nil {
		return 0, false
	}
	return pglogrepl.LSN(high<<32 | low), true
}

func parsePosition(text string) (pglogrepl.LSN, error) {
	at, ok := parseLSN(text)
	if !ok {
		return 0, dialect.Errorf(dialect.Unusable, "%q is not a position in PostgreSQL's log, such as 16/B374D848", text)
	}
	return at, nil
}

// lsn is 0 for NULL.
func (e entry) lsn(field string) pglogrepl.LSN {
	at, _ := parseLSN(e.text(field))
	return at
}

// beforePageHeader mends the place for the next record, which after a full page lies past the next
// one's header, where no reader comes. No whole record fits between the two sizes of header.
func beforePageHeader(at pglogrepl.LSN, pageSize int64) pglogrepl.LSN {
	const longHeader = 40
	if offset := at % pglogrepl.LSN(pageSize); offset <= longHeader {
		return at - offset
	}
	return at
}

func (*changeLog) Reached(position, goal string) bool {
	at, known := parseLSN(position)
	end, alsoKnown := parseLSN(goal)
	return known && alsoKnown && at >= end
}

func (*changeLog) Covers(mark string) (func(change.Transaction) bool, error) {
	snapshot, position, isSnapshot := strings.Cut(mark, "@")
	if !isSnapshot {
		position = mark
	}
	bound, err := parsePosition(position)
	if err != nil {
		return nil, err
	}
	before := func(t change.Transaction) bool {
		at, ok := parseLSN(t.Position)
		return ok && at < bound
	}
	if !isSnapshot {
		return before, nil
	}
	ids := strings.FieldsFunc(snapshot, func(r rune) bool { return r == ':' || r == ',' })
	next, open, valid := uint32(0), map[uint32]bool{}, len(ids) >= 2
	for i, text := range ids {
		id, err := strconv.ParseUint(text, 10, 64)
		if valid = valid && err == nil; i == 1 {
			next = uint32(id)
		} else if i > 1 {
			open[uint32(id)] = true
		}
	}
	if !valid {
		return nil, dialect.Errorf(dialect.Unusable, "%q is not a snapshot of PostgreSQL", mark)
	}
	// The log has 32 bits of an id, which are compared on a circle. The bound keeps out those of later rounds.
	return func(t change.Transaction) bool {
		return before(t) && int32(uint32(t.ID)-next) < 0 && !open[uint32(t.ID)]
	}, nil
}

// placedView is a view that knows its place in the log.
type placedView struct {
	*view
	snapshot dialect.Snapshot
}

func (v placedView) Snapshot() dialect.Snapshot { return v.snapshot }

// place closes the view if it fails.
func (v *view) place(ctx context.Context) (dialect.View, error) {
	through, err := v.db.log.Head(ctx)
	if err != nil {
		_ = v.Close()
		return nil, err
	}
	return placedView{v, dialect.Snapshot{Seen: v.sees + "@" + through, Through: through, Exact: true}}, nil
}
