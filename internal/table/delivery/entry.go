package delivery

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/rules"
)

// An entry is how the ledger stores an Outcome. Every later version of Levada
// must read it. It is ASCII, so that a target stores it whatever its encoding
// and whatever bytes a reason holds: one line of totals, one for each
// rejected row, and one for each rule used on a column, with texts quoted as in Go.
const (
	entryVersion = "levada/1"
	totalsFormat = entryVersion + " end=%d loaded=%d rejected=%d done=%t batched=%t"
	rejectFormat = "%d %+q %+q"
	mendedPrefix = "mended "
)

var errDamaged = errors.New("is damaged, or was written by a newer Levada")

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
	// Mended counts the values of loaded rows that each rule changed. Every key
	// has its column. It is nil if there are none.
	Mended map[rules.Rule]int64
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
	var uses []string
	for rule, count := range outcome.Mended {
		uses = append(uses, fmt.Sprintf("\n"+mendedPrefix+"%d %+q %+q %+q", count, rule.Column, rule.Name, rule.Action))
	}
	slices.Sort(uses)
	return string(entry) + strings.Join(uses, "")
}

func decodeEntry(entry string) (Outcome, error) {
	var outcome Outcome
	var rejected int
	lines := strings.Split(entry, "\n")
	_, err := fmt.Sscanf(lines[0], totalsFormat, &outcome.End, &outcome.Loaded, &rejected, &outcome.Done, &outcome.Batched)
	for _, line := range lines[1:] {
		if err == nil {
			err = outcome.decodeLine(line)
		}
	}
	if err != nil || rejected != len(outcome.Rejects) {
		return Outcome{}, errDamaged
	}
	return outcome, nil
}

func (o *Outcome) decodeLine(line string) error {
	use, isUse := strings.CutPrefix(line, mendedPrefix)
	if !isUse {
		var reject Reject
		_, err := fmt.Sscanf(line, "%d %q %q", &reject.Row, &reject.Column, &reject.Reason)
		o.Rejects = append(o.Rejects, reject)
		return err
	}
	var rule rules.Rule
	var count int64
	_, err := fmt.Sscanf(use, "%d %q %q %q", &count, &rule.Column, &rule.Name, &rule.Action)
	o.addMended(rule, count)
	return err
}

func (o *Outcome) addMended(rule rules.Rule, count int64) {
	if o.Mended == nil {
		o.Mended = map[rules.Rule]int64{}
	}
	o.Mended[rule] += count
}
