package queue

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/levada-flow/levada/repository"
)

// Layout is what a repository remembers of its flow, so that it can be looked
// into without the flow file. It is a stored format.
type Layout struct {
	Flow       string      `json:"flow"`
	Processors []Processor `json:"processors"`
	Queues     []Settings  `json:"queues"`
}

// Processor names one processor of the flow.
type Processor struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Subject is the key of a source's mark, and SubjectText says it in words.
	Subject     string `json:"subject,omitempty"`
	SubjectText string `json:"subject_text,omitempty"`
}

// Processor finds a processor by name.
func (l Layout) Processor(name string) (Processor, bool) {
	for _, processor := range l.Processors {
		if processor.Name == name {
			return processor, true
		}
	}
	return Processor{}, false
}

// Settings describe one queue. A limit that is not positive is no limit.
type Settings struct {
	Name        string        `json:"name"`
	From        string        `json:"from,omitempty"`
	To          string        `json:"to,omitempty"`
	MaxCount    int64         `json:"max_count,omitempty"`
	MaxBytes    int64         `json:"max_bytes,omitempty"`
	Prioritizer string        `json:"prioritizer,omitempty"`
	Expiration  time.Duration `json:"expiration,omitempty"`
	Ordered     bool          `json:"ordered,omitempty"`
}

var layoutName = repository.Name{Space: "flow", Key: "layout"}

// HeldName names the queue that holds a relationship's flowfiles for a person.
func HeldName(processor, relationship string) string { return processor + "." + relationship }

// isHeld goes by the name alone, so that the answer outlives any edit of the flow.
func isHeld(name string) bool {
	separator := strings.IndexAny(name, ".:")
	return separator >= 0 && name[separator] == '.'
}

// StoredLayout returns the layout of the last run, which is empty before the first.
func StoredLayout(repo *repository.Repository) (Layout, error) {
	var layout Layout
	values, err := repo.Values(layoutName.Space)
	if err != nil || values[layoutName.Key] == "" {
		return layout, err
	}
	if err := json.Unmarshal([]byte(values[layoutName.Key]), &layout); err != nil {
		return layout, fmt.Errorf("%w: its record of the flow: %w", repository.ErrCorrupt, err)
	}
	return layout, nil
}

// encode is for values that always marshal.
func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
