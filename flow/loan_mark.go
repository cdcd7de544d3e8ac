package flow

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/repository"
)

// The engine's own cursors. No processor can have such a name, or remove them as it could an attribute.
const (
	// loanCursor holds a loanMark.
	loanCursor = "#loan"
	// loadedCursor names the writer that is to load nothing of this flowfile or its descendants, since a worker has.
	loadedCursor = "#loaded"
)

// loansName is set from before the first loan is open until a start has recalled them all.
var loansName = repository.Name{Space: "flow", Key: "loans"}

type loanWriter = loan.Writer[*Session, *FlowFile]

// loanMark is what a flowfile remembers of its loans. It is a stored format.
type loanMark struct {
	Loans  int `json:"loans"`
	Deaths int `json:"deaths,omitempty"`
	// Stays says that it has been handed back.
	Stays bool `json:"stays,omitempty"`
	// ID is set while a worker may load it. Writer, which may be empty, has issued the Ticket.
	ID     string `json:"id,omitempty"`
	Writer string `json:"writer,omitempty"`
	Ticket string `json:"ticket,omitempty"`
}

func markOf(file *repository.FlowFile) (mark loanMark) {
	if text := file.Cursors[loanCursor]; text != "" {
		_ = json.Unmarshal([]byte(text), &mark) // only setMark writes it, and records have checksums
	}
	return mark
}

func (f *FlowFile) setMark(mark loanMark) {
	text, _ := json.Marshal(mark) // it is plain data
	f.setEngineCursor(loanCursor, string(text))
}

func (f *FlowFile) setEngineCursor(name, text string) {
	f.stored.Cursors = copyOf(f.stored.Cursors)
	setOrDelete(f.stored.Cursors, name, text)
}

// loanID is new for each loan of a flowfile, since a recall uses the last one up.
func loanID(file *FlowFile, queue string, loans int) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", file.DeliveryKey(), loans, queue))
	return hex.EncodeToString(digest[:16])
}

func (f *FlowFile) inheritedCursors() map[string]string {
	if writer := f.stored.Cursors[loadedCursor]; writer != "" {
		return map[string]string{loadedCursor: writer}
	}
	return nil
}

// passIfLoaded keeps from a writer the rows that a worker has loaded.
func (s *Session) passIfLoaded(file *FlowFile) bool {
	loader := file.stored.Cursors[loadedCursor]
	if loader != "" && s.node.bins != nil && s.node.engine.plan.reaches(s.node.Name, loader, map[string]bool{}) {
		s.fail(Fatal(fmt.Errorf("a worker has loaded the rows of flowfile %s, and once merged with others they would be loaded again; "+
			"drop it with levada queue drop %s --id %[1]s", file.uuid(), spelling.ShellWord(file.item.Entry.Queue))))
	}
	if loader != s.node.Name {
		return false
	}
	writer, writes := s.node.processor.(loanWriter)
	if writes {
		file.setEngineCursor(loadedCursor, "")
		writer.Pass(s, file)
	}
	return writes
}
