package expression

import (
	"os"
	"sync/atomic"
	"time"

	cells "github.com/levada-flow/levada/internal/table/value"
)

// sequence is what nextInt counts with.
var sequence atomic.Int64

func now([]operand) (step, error) {
	return func(file FlowFile, _ value) (value, error) {
		moment := date(time.Now().Truncate(time.Millisecond))
		if inRow(file) {
			moment.text = string(cells.AppendText(nil, moment.asCell()))
		}
		return moment, nil
	}, nil
}

// hostname asks no name server, so it cannot qualify a name that the machine has not.
func hostname(_, _, _ value) (value, error) {
	name, err := os.Hostname()
	return text(name), err
}

func getStateValue(args []operand) (step, error) {
	return func(file FlowFile, _ value) (value, error) {
		name, err := args[0].evaluate(file)
		if stateful, ok := file.(Stateful); ok && err == nil {
			if found, ok := stateful.State(name.String()); ok {
				return text(found), nil
			}
		}
		return null, err
	}, nil
}
