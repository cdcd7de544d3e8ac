// Package text holds the processors that work on JSON and text.
package text

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors/internal/attrlimit"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

// specs is filled by the file of each processor.
var specs []flow.ProcessorSpec

// Processors returns the declarations of this family.
func Processors() []flow.ProcessorSpec { return slices.Clone(specs) }

const (
	toAttribute = "flowfile-attribute"
	toContent   = "flowfile-content"
	failure     = "failure"
)

// setAll sets the attributes, or none if the flowfile could not carry them.
func setAll(file *flow.FlowFile, attributes map[string]string) error {
	if err := attrlimit.Check(file, attributes); err != nil {
		return fmt.Errorf("%w; set destination: %s", err, toContent)
	}
	for name, value := range attributes {
		file.Set(name, value)
	}
	return nil
}

// setContent leaves a fault of the repository to the session, which then rolls back.
func setContent(session *flow.Session, file *flow.FlowFile, text string) {
	content := session.Write(file)
	_, _ = io.WriteString(content, text)
	_ = content.Close()
	file.Unset(recordio.CountAttribute)
}

// router gives each flowfile to a function that names its relationship, or fails it.
type router struct {
	errorAttribute string
	route          func(*flow.Session, *flow.FlowFile) (*flow.FlowFile, string, error)
}

func (r router) Trigger(_ context.Context, session *flow.Session) error {
	started := time.Now()
	for file := session.Get(); file != nil; file = session.Get() {
		file.Unset(r.errorAttribute)
		result, relationship, err := r.route(session, file)
		if err != nil {
			file.Set(r.errorAttribute, fmt.Sprintf("%.2000s", err))
			result, relationship = file, failure
		}
		if session.Transfer(result, relationship); time.Since(started) > trigger.Time {
			break
		}
	}
	return nil
}
