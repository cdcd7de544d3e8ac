package flow

import "github.com/levada-flow/levada/internal/engine/storehook"

// WithHook returns options under which every write to a store goes through hook.
func (o Options) WithHook(hook storehook.Func) Options {
	o.hook = hook
	return o
}
