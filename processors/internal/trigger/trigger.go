// Package trigger holds what the triggers of all families agree on.
package trigger

import "time"

// Time is how long a trigger takes on more work before it commits. Small flowfiles
// so share a commit, yet the next processor starts at once, and a kill costs little.
const Time = 50 * time.Millisecond
