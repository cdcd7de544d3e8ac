package dialect

import (
	"time"

	"github.com/levada-flow/levada/internal/table/schema"
)

// Recent keeps, for one connection, what Frequent loads have learnt of their tables in the last second.
type Recent[Facts any] struct {
	facts map[schema.TableName]Facts
	since time.Time
}

// Recall is false for a load that is not Frequent.
func (r *Recent[Facts]) Recall(load Load) (facts Facts, known bool) {
	if !load.Frequent {
		return facts, false
	}
	if r.facts == nil || time.Since(r.since) > time.Second {
		r.facts, r.since = map[schema.TableName]Facts{}, time.Now()
	}
	facts, known = r.facts[load.Table]
	return facts, known
}

// Keep follows a Recall.
func (r *Recent[Facts]) Keep(load Load, facts Facts) {
	if load.Frequent {
		r.facts[load.Table] = facts
	}
}
