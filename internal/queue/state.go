package queue

// StateSpace is where a processor's state is stored.
func StateSpace(processor string) string { return "state/" + processor }

// MarkSpace is where the progress of a source's firings is stored.
func MarkSpace(processor string) string { return "mark/" + processor }

// A source's mark says how far its last firing came. It commits with the
// firing's flowfiles, so that after a crash nothing is fetched twice or never.
// It is a stored format.
const (
	MarkOpen    = "open"    // the firing has more to do
	MarkFired   = "fired"   // it is over, but its flowfiles may still be on their way
	MarkDrained = "drained" // the flow has gone idle since
)
