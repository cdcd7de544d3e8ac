package migration

import "time"

// Stage is where a target that follows the source's log stands.
type Stage string

// The stages.
const (
	Copying Stage = "copying"
	// CatchingUp says that the target may show a state which the source never had.
	CatchingUp Stage = "catching up"
	Following  Stage = "following"
	// Down is a target that cannot be reached, and Halted one that waits for a person.
	Down      Stage = "down"
	Halted    Stage = "halted"
	CutOver   Stage = "cut over"
	Abandoned Stage = "abandoned"
)

// FollowReport is how far a target has followed the source's log.
type FollowReport struct {
	Stage Stage `json:"stage"`
	// Reason says why it is down or halted.
	Reason string `json:"reason,omitempty"`
	// Prepared says that its constraints are in place and every table has been verified.
	Prepared bool `json:"prepared"`
	// Stream is the name of what the source keeps for us.
	Stream string `json:"stream"`
	// Captured is the position up to which the repository has the log, and Applied that up to which the target has.
	Captured string `json:"captured"`
	Applied  string `json:"applied"`
	// Changes counts those that the target has been given.
	Changes int64 `json:"changes"`
	// LagSeconds is how long ago the target was last known to have all that the source had committed.
	LagSeconds float64 `json:"lag_seconds"`
	// LagBytes is the sum of the log that is not captured yet and of QueuedBytes, which wait for the target in the repository.
	LagBytes    int64 `json:"lag_bytes"`
	QueuedBytes int64 `json:"queued_bytes"`
	// KeptBytes is the log that the source must keep for us.
	KeptBytes int64 `json:"kept_log_bytes"`
	// Measured is when those figures last changed. They stand still while nothing runs.
	Measured time.Time `json:"measured,omitzero"`
}
