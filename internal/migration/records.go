package migration

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
)

// All that this file declares is a stored format.
const recordFormat = 1

// The keys among a flow's shared values and counters. A table's name ends those with a final slash.
const (
	runKey      = "migration/run"
	notesKey    = "migration/notes/"
	tableKey    = "migration/table/"
	linkKey     = "migration/link/"
	writtenKey  = "migration/written/"
	setAsideKey = "migration/set-aside/"
	bytesKey    = "migration/bytes/"
	millisKey   = "migration/millis/"
	// An export counts its objects, and the bytes of their journal.
	objectsKey = "migration/objects/"
	journalKey = "migration/journal/"
	// ruleKey is followed by the rule, a slash and the table.
	ruleKey = "migration/rule/"
)

// Status is how far a table has come.
type Status uint8

// The statuses, in their order.
const (
	Waiting Status = iota
	Created
	Loading
	Loaded
	Indexed
	// Verified says that its rows were counted and, if that was due, compared.
	Verified
)

var statusNames = []string{"waiting", "schema created", "loading", "loaded", "indexed", "verified"}

func (s Status) String() string { return statusNames[s] }

// MarshalText gives its name.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads that.
func (s *Status) UnmarshalText(text []byte) error {
	i := slices.Index(statusNames, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not the status of a table", text)
	}
	*s = Status(i)
	return nil
}

// Place is a database on a server.
type Place struct {
	Engine   string `json:"engine"`
	Server   string `json:"server"`
	Database string `json:"database"`
}

// PlaceOf holds no password, host or port.
func PlaceOf(server schema.Server) Place { return Place{server.Engine, server.ID, server.Database} }

func (p Place) String() string {
	if p.Engine == bucketEngine {
		return strings.TrimSuffix(p.Database+" at "+p.Server, " at ")
	}
	return fmt.Sprintf("%s database %q (%s)", p.Engine, p.Database, p.Server)
}

// runRecord is the latest run. A run lasts, through any number of starts, until
// every table is verified; the next begins when something is to be copied again.
type runRecord struct {
	Format   int       `json:"format"`
	Number   int       `json:"number"`
	Source   Place     `json:"source"`
	Target   Place     `json:"target"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	// Mark is that of the snapshot that rows were last read from.
	Mark string `json:"mark,omitempty"`
	// Resumed is one more than the rows that had been written when a start last went back to that snapshot.
	Resumed int64 `json:"resumed,omitempty"`
	Spanned bool  `json:"spanned,omitempty"`
	// Closed says that the plan's After steps have run, and Problems how they failed.
	Closed   bool         `json:"closed,omitempty"`
	Problems []string     `json:"problems,omitempty"`
	Export   exportRecord `json:"export,omitzero"`
	History  bool         `json:"history,omitempty"`
}

// exportRecord is zero unless the target is a bucket. An export has one run, since all its tables belong together.
type exportRecord struct {
	// ID is in its marker and its manifest.
	ID     string `json:"id"`
	Format string `json:"format"`
	// Round rises when a finished export is taken up again. A table's Reloaded is one of these.
	Round     int  `json:"round"`
	Published bool `json:"published,omitempty"`
}

// preparation is what a Waiting table needs on the target.
type preparation string

const (
	asItIs   preparation = ""
	create   preparation = "create"
	replace  preparation = "replace"
	truncate preparation = "truncate"
)

type tableRecord struct {
	Target  schema.TableName `json:"target"`
	Status  Status           `json:"status"`
	Prepare preparation      `json:"prepare,omitempty"`
	// Generation counts its loads. Flowfiles of an earlier one are discarded.
	Generation int `json:"generation"`
	// Run is the last run that had rows for it, and Reloaded the last in which --reload was served.
	Run      int `json:"run"`
	Reloaded int `json:"reloaded,omitempty"`
	// Owned says that we made the table. Build is a digest of those statements, and Layout of its columns.
	Owned  bool              `json:"owned,omitempty"`
	Build  string            `json:"build,omitempty"`
	Layout string            `json:"layout,omitempty"`
	Shape  map[string]string `json:"shape,omitempty"`
	// Stamp is that of the target's table when it was checked or, while it waits, of the one that it found.
	Stamp string `json:"stamp,omitempty"`
	// Theirs says that Prepare clears a table that was not loaded here, which --on-existing must allow at every start.
	Theirs bool `json:"theirs,omitempty"`
	// Left says that the latest start did not select it, and Abandoned that its load was given up for that, part done.
	// In an export, Abandoned says that a person dropped chunks that were held.
	Left      bool `json:"left,omitempty"`
	Abandoned bool `json:"abandoned,omitempty"`
	// Bare is a table of --schema-only, and Hollow one whose rows are all in its partitions.
	Bare   bool `json:"bare,omitempty"`
	Hollow bool `json:"hollow,omitempty"`
	// Appended says that it had rows that are not ours: Before of them, unless this load is an Upsert.
	Appended bool  `json:"appended,omitempty"`
	Before   int64 `json:"before,omitempty"`
	Upsert   bool  `json:"upsert,omitempty"`
	// Mark is the greatest value of Watermark that is known to have arrived.
	// NextMark takes its place if this load writes all the rows of its Window.
	Watermark string     `json:"watermark,omitempty"`
	Mark      paging.Key `json:"mark,omitempty"`
	NextMark  paging.Key `json:"next_mark,omitempty"`
	Window    int64      `json:"window,omitempty"`
	// Recheck says that it has rows from an earlier snapshot than others of its run.
	Recheck bool `json:"recheck,omitempty"`
	// Apart is another cause of Recheck: workers have read rows of it outside the snapshot.
	Apart bool `json:"apart,omitempty"`

	Followed followedRecord `json:"followed,omitzero"`

	// Former is a directory of an export that a Waiting table has yet to clear.
	Former string `json:"former,omitempty"`
	// ReadBack says that its objects were, and Damaged that some were not as they were written.
	ReadBack bool `json:"read_back,omitempty"`
	Damaged  bool `json:"damaged,omitempty"`

	// Rows and Bytes are the catalogue's estimates.
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	Split bool  `json:"split,omitempty"`

	SourceRows *int64         `json:"source_rows,omitempty"`
	TargetRows *int64         `json:"target_rows,omitempty"`
	Compared   *verify.Result `json:"compared,omitempty"`
	// Unbuilt are the indexes and constraints that failed, and Difference is what its check found.
	Unbuilt    []string `json:"unbuilt,omitempty"`
	Difference string   `json:"difference,omitempty"`
}

// fallBack makes the steps after a status due again.
func (t *tableRecord) fallBack(to Status) {
	if t.Status <= to {
		return
	}
	t.Status, t.TargetRows, t.Compared, t.Difference, t.ReadBack = to, nil, nil, "", false
	if to < Indexed {
		t.Unbuilt = nil
	}
}

// linkRecord is one foreign key. A key of the plan that has none is still to be added.
type linkRecord struct {
	// Table is the target's table that has the key, and Parent the one that it refers to.
	Table  schema.TableName `json:"table"`
	Parent schema.TableName `json:"parent"`
	// Suspended is how to put back a key that the target had, until that is done.
	Suspended *dialect.KeyDesign `json:"suspended,omitempty"`
	Problem   string             `json:"problem,omitempty"`
}

func (l linkRecord) holds() bool { return l.Suspended == nil && l.Problem == "" }
