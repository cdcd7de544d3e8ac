package migration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/migration/history"
	"github.com/levada-flow/levada/internal/migration/plan"
)

// All that this file declares is a stored format, and is part of recordFormat.

const (
	// ownKeys begins every key of one target, after that target's prefix.
	ownKeys     = "migration/"
	memberKey   = "migration/member"
	appliedKey  = "migration/applied"
	standingKey = "migration/standing"
	changesKey  = "migration/changes"
	// removedKey stays for good, since queued reads may still bear the number of a target that was removed.
	removedKey = "migration/removed"
	// These are the group's own. The second has the stream's Ended, which no capture may overwrite.
	streamKey = "capture/stream"
	endKey    = "capture/end"
	// targetKeys is followed by a number above 1 and a slash.
	targetKeys = "target/"
)

// prefixOf is empty for the first target, so that a migration with one can be given more.
func prefixOf(number int) string {
	if number <= 1 {
		return ""
	}
	return fmt.Sprint(targetKeys, number, "/")
}

// ownerOf gives 0 for a key of no target.
func ownerOf(key string) int {
	if strings.HasPrefix(key, ownKeys) {
		return 1
	}
	rest, found := strings.CutPrefix(key, targetKeys)
	digits, _, _ := strings.Cut(rest, "/")
	if number, err := strconv.Atoi(digits); found && err == nil {
		return number
	}
	return 0
}

// ownOf returns the entries of one target, without its prefix.
func ownOf[Value any](number int, all map[string]Value) map[string]Value {
	own, prefix := map[string]Value{}, prefixOf(number)
	for key, value := range all {
		if ownerOf(key) == max(number, 1) {
			own[strings.TrimPrefix(key, prefix)] = value
		}
	}
	return own
}

// numbersIn lists the targets that have records, in order.
func numbersIn(values map[string]string) (numbers []int) {
	for key := range values {
		if number := ownerOf(key); number > 0 && !slices.Contains(numbers, number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// memberRecord is zero for a target whose Setup has never had a Number.
type memberRecord struct {
	Number int `json:"number"`
	// Address finds it again while it is down, and Values let a cut-over do without the flags.
	Address string      `json:"address"`
	Values  plan.Values `json:"values,omitempty"`

	// Stream is the one that it follows, from the batch First on. Run names its rows in the ledger, which with Begun are there.
	Stream string `json:"stream,omitempty"`
	First  int64  `json:"first,omitempty"`
	Run    string `json:"run,omitempty"`
	Begun  bool   `json:"begun,omitempty"`
	// Through is the position of the newest snapshot that it has rows of. Before that, its tables are of different moments.
	Through string `json:"through,omitempty"`
	// Fingerprint is the log's, from before its tables were last checked.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Halted is why it last stopped following.
	Halted string `json:"halted,omitempty"`
}

// Progress is how far a log has been captured, or applied.
type Progress struct {
	// Batch is the number of the last batch, and Bytes the size of all so far.
	Batch int64 `json:"batch"`
	Bytes int64 `json:"bytes"`
	// Position follows that batch, and may lie beyond it where the tables were quiet.
	Position string `json:"position"`
	// Time is the commit time of its last transaction, in microseconds.
	Time int64 `json:"time,omitempty"`
}

// streamRecord is the capture that all targets share. It is durable before the source has anything of that Name.
type streamRecord struct {
	Name string `json:"name"`
	// Progress has no Position until the stream is established.
	Progress
	// From is the --from-position that it began at.
	From string `json:"from,omitempty"`
	// Ended is CutOver or Abandoned, and Cleaned says that the source and the targets keep nothing for it.
	Ended   Stage `json:"-"`
	Cleaned bool  `json:"cleaned,omitempty"`
}

// followedRecord says which changes a table's copy still needs. It is zero for a copy that is not followed.
type followedRecord struct {
	Stream string `json:"stream"`
	// Skip and Until are those of apply.Table.
	Skip  string `json:"skip,omitempty"`
	Until string `json:"until,omitempty"`
	// Restored says that a person put its rows there, and Keyless that they must all come from one snapshot.
	Restored bool `json:"restored,omitempty"`
	Keyless  bool `json:"keyless,omitempty"`
	// Outline is a plan.Outline, and Doubtful says that the ledger has yet to be told to doubt the table.
	Outline  string `json:"outline"`
	Doubtful bool   `json:"doubtful,omitempty"`
	// Constraints is a digest of the steps that gave it all its indexes and unique keys, once they have.
	Constraints string `json:"constraints,omitempty"`
	// In a history, Snapshot is its first, and Gaps are the changes of its definition whose effect on the rows it lacks.
	Snapshot history.Snapshot `json:"snapshot,omitzero"`
	Gaps     []string         `json:"gaps,omitempty"`
}

// Known is a target that a repository has records of.
type Known struct {
	// Number is at least 1. Shared says that it has been one of a Group with numbers.
	Number  int
	Shared  bool
	Place   Place
	Address string
	Values  plan.Values
	// Removed says that only its number is still taken.
	Removed bool
}

// RemovalKey is the shared value that, once it is set, makes a target Removed.
func RemovalKey(number int) string { return prefixOf(number) + removedKey }

// Roster is what a command needs to know of a repository before it builds the flow.
type Roster struct {
	Source  Place
	Targets []Known
	// Stream is empty unless a log is followed, or was. Ended and Cleaned say what has become of it.
	Stream  string
	Ended   Stage
	Cleaned bool
}

// RosterOf reads a flow's shared values.
func RosterOf(values map[string]string) (roster Roster, err error) {
	for _, number := range numbersIn(values) {
		s, err := readState(number, values, nil)
		if err != nil {
			return roster, err
		}
		if values[RemovalKey(number)] != "" {
			roster.Targets = append(roster.Targets, Known{Number: number, Shared: true, Removed: true})
		} else if s.run.Number > 0 {
			roster.Source = s.run.Source
			roster.Targets = append(roster.Targets, Known{number, s.member.Number > 0, s.run.Target, s.member.Address, s.member.Values, false})
		}
	}
	var g Group
	err = g.readStream(values)
	roster.Stream, roster.Ended, roster.Cleaned = g.stream.Name, g.stream.Ended, g.stream.Cleaned
	return roster, err
}
