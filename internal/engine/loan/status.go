package loan

// Status is the workers of a run, and the queue that they share.
type Status struct {
	// Broker is its URL without credentials, and Connected says that the coordinator reaches it.
	Broker    string `json:"broker"`
	Connected bool   `json:"connected"`
	// Queues names the load-balanced connections.
	Queues []string `json:"queues"`
	// Depth counts their flowfiles. Of those, Offered wait in the broker and InHand are with workers.
	Depth   int64 `json:"depth"`
	Offered int   `json:"offered"`
	InHand  int   `json:"in_hand"`
	// Workers are in the order in which they joined. Of those that have gone, only the latest are kept.
	Workers []Worker `json:"workers"`
}

// Worker is one process that has joined.
type Worker struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Reason says why it was refused, or last handed a chunk back.
	Reason string `json:"reason,omitempty"`
	Slots  int    `json:"slots"`
	InHand int    `json:"in_hand"`
	// Chunks, Rows and Bytes count what it has done, and HandedBack the chunks that it has not.
	Chunks     int64 `json:"chunks"`
	Rows       int64 `json:"rows"`
	Bytes      int64 `json:"bytes"`
	HandedBack int64 `json:"handed_back"`
	// The rates are those of the last ten seconds.
	RowsPerSecond  float64 `json:"rows_per_second"`
	BytesPerSecond float64 `json:"bytes_per_second"`
}

// State is how a worker stands.
type State string

// The states. A Lost worker has been silent past the deadline, and may come back.
const (
	Working State = "working"
	Idle    State = "idle"
	Lost    State = "lost"
	Left    State = "left"
	Refused State = "refused"
)
