package delivery

import (
	"errors"
	"fmt"
	"strings"
)

// An entry is how the ledger stores an Outcome. Every later version of Levada
// must read it. It is ASCII, so that a target stores it whatever its encoding
// and whatever bytes a reason holds: one line of totals, and one for each
// rejected row with its texts quoted as in Go.
const (
	entryVersion = "levada/1"
	totalsFormat = entryVersion + " end=%d loaded=%d rejected=%d done=%t batched=%t"
	rejectFormat = "%d %+q %+q"
)

// Outcome is what one transaction did with the rows of a chunk from its start.
type Outcome struct {
	// End is the index of the first row that is left for another transaction.
	End    int64
	Loaded int64
	// Done says that no row is left.
	Done bool
	// Batched says that the server refused a row, so the rest should not be
	// tried in one pass.
	Batched bool
	// Rejects are in the order of their rows.
	Rejects []Reject
}

// Reject is a row that was not loaded.
type Reject struct {
	// Row is its index in the chunk.
	Row int64
	// Column is the one at fault, or empty.
	Column string
	Reason string
}

const maxReasonBytes = 512

func newReject(row int64, column string, cause error) Reject {
	reason := cause.Error()
	if len(reason) > maxReasonBytes {
		reason = reason[:maxReasonBytes] + "..."
	}
	return Reject{Row: row, Column: column, Reason: strings.ToValidUTF8(reason, "\uFFFD")}
}

func encodeEntry(outcome Outcome) string {
	entry := fmt.Appendf(nil, totalsFormat, outcome.End, outcome.Loaded, len(outcome.Rejects), outcome.Done, outcome.Batched)
	for _, reject := range outcome.Rejects {
		entry = fmt.Appendf(entry, "\n"+rejectFormat, reject.Row, reject.Column, reject.Reason)
	}
	return string(entry)
}

func decodeEntry(entry string) (Outcome, error) {
	var outcome Outcome
	var rejected int
	lines := strings.Split(entry, "\n")
	_, err := fmt.Sscanf(lines[0], totalsFormat, &outcome.End, &outcome.Loaded, &rejected, &outcome.Done, &outcome.Batched)
	for _, line := range lines[1:] {
		var reject Reject
		if err == nil {
			_, err = fmt.Sscanf(line, "%d %q %q", &reject.Row, &reject.Column, &reject.Reason)
		}
		outcome.Rejects = append(outcome.Rejects, reject)
	}
	if err != nil || rejected != len(outcome.Rejects) {
		return Outcome{}, errors.New("is damaged, or was written by a newer Levada")
	}
	return outcome, nil
}
