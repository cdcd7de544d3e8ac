package control

import (
	"errors"
	"net/http"
	"slices"

	"github.com/levada-flow/levada/internal/engine/api"
)

// Order is what a person may ask of a processor.
type Order string

// The orders. Dismiss clears the last error.
const (
	Start   Order = "start"
	Stop    Order = "stop"
	RunOnce Order = "run-once"
	Dismiss Order = "dismiss"
)

// order goes to the processor in the path, or else to all. It fails only if none obeys.
func (d *Desk) order(order Order) http.Handler {
	return api.Answer(func(r *http.Request) (done api.Done, err error) {
		var names []string
		for _, processor := range d.Queues.Layout().Processors {
			names = append(names, processor.Name)
		}
		if name := r.PathValue("processor"); slices.Contains(names, name) {
			names = []string{name}
		} else if name != "" {
			return done, noProcessor(name, names)
		}
		if d.Engine == nil {
			return done, api.Refuse(http.StatusConflict, "the flow is not running; repeat its command")
		}
		var refusals []error
		for _, name := range names {
			if err := d.Engine.Obey(name, order); err != nil {
				refusals = append(refusals, err)
			}
		}
		if len(refusals) < len(names) {
			return done, nil
		}
		const mostTold = 3
		return done, api.Refuse(http.StatusConflict, "%v", errors.Join(refusals[:min(len(refusals), mostTold)]...))
	})
}
