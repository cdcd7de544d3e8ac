// Package cluster carries loans between a coordinator and its workers, over NATS JetStream.
//
//  1. The coordinator's book decides who has a loan. A message of the stream only
//     brings a loan to a free worker, which must claim it before it begins.
//     So a message may be repeated or lost, at the cost of some time.
//  2. A worker acknowledges a message only once the coordinator has made the ending durable.
//  3. Whatever a worker sends may be sent again. Each says how the worker stands, with a rising stamp.
//  4. A worker is found silent only when the coordinator hears its own echo, which comes by the
//     same subscription. So an outage, a backlog or a freeze of the coordinator counts against nobody.
//  5. Every subject of a round holds its epoch, so nothing of an earlier round reaches it.
package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/levada-flow/levada/internal/engine/loan"
)

const (
	protocol = 1

	// beatsPerDeadline is how often each side speaks within a deadline.
	beatsPerDeadline = 5
	// unclaimedDeadlines is how long a loan waits for a worker: long enough for one redelivery.
	unclaimedDeadlines = 2
	// silentDeadlines is how long a worker waits for its coordinator. It is the longer,
	// so that the loans which it gives up in an outage are not taken for deaths.
	silentDeadlines = 3
	deadlyDeaths    = 5

	// announceSubject carries announcements, and any message on seekSubject asks for them now.
	announceSubject = "levada.announce"
	seekSubject     = "levada.seek"
)

// What a coordinator is asked, as the last part of roundSubject.
const (
	verbJoin      = "join"
	verbBriefing  = "briefing"
	verbHeartbeat = "heartbeat"
	verbClaim     = "claim"
	verbReport    = "report"
	verbEcho      = "echo"
)

func roundSubject(epoch, verb string) string { return "levada.round." + epoch + "." + verb }
func loansSubject(epoch string) string       { return "levada.loans." + epoch }
func streamName(repositoryID string) string  { return "LEVADA_" + repositoryID }

// isToken reports that text can be part of a subject or of a stream's name.
var isToken = regexp.MustCompile(`^[\w-]{1,64}$`).MatchString

// edition is what must be equal on both sides.
type edition struct {
	Protocol int    `json:"protocol"`
	Version  string `json:"version"`
}

// mismatch is why a coordinator of this edition refuses a worker, or is empty.
func (e edition) mismatch(worker edition) string {
	if e == worker {
		return ""
	}
	return fmt.Sprintf("the worker is version %q (protocol %d) and the coordinator %q (protocol %d); run the same levada on both",
		cleanName(worker.Version), worker.Protocol, cleanName(e.Version), e.Protocol)
}

// An announcement, a joining and an admission keep their keys in every protocol, so that any two can refuse each other.
type (
	announcement struct {
		edition
		Repository string `json:"repository"`
		Flow       string `json:"flow"`
		Epoch      string `json:"epoch"`
		// Consumer changes when the stream has been made again.
		Consumer string        `json:"consumer"`
		Deadline time.Duration `json:"deadline"`
		Ended    bool          `json:"ended,omitempty"`
	}
	joining struct {
		edition
		ID   string `json:"id"`
		Name string `json:"name"`
		// Unfit is why the worker has found that it cannot take part.
		Unfit string `json:"unfit,omitempty"`
	}
	admission struct {
		Refusal string `json:"refusal,omitempty"`
	}
)

// standing is how a worker stands, as of Stamp.
type standing struct {
	ID, Name string
	Stamp    uint64
	Slots    int
	// Paused says that its free slots give no room.
	Paused  bool
	Parting parting
}

type parting int

const (
	staying parting = iota
	// forNow is said by a worker that has stopped hearing the coordinator.
	forNow
	forGood
)

// offer is a message of the stream. Serial tells the loans of a round apart.
type offer struct {
	Serial uint64
	Loan   loan.Loan
}

// heartbeat lists the loans in hand: Doing are those in Borrower.Do, and Holding
// those before or after it. The answer lists those of Doing that are another's or over.
type heartbeat struct {
	Worker         standing
	Doing, Holding []uint64
}

// claim asks to begin a loan, and gets a verdict. Alone says that the worker is doing no other.
type claim struct {
	Worker standing
	Serial uint64
	Alone  bool
}

// result is a Report on its way, and gets a verdict.
type result struct {
	Worker standing
	Serial uint64
	Report loan.Report
}

type verdict string

const (
	goAhead verdict = "go"
	goAlone verdict = "alone"
	// taken says that the message must stay, since the loan is another's or its ending is not yet durable.
	taken verdict = "taken"
	// over says that the message may be acknowledged.
	over verdict = "over"
)

// asJSON is for the messages above, which always have a JSON form.
func asJSON(message any) []byte {
	data, _ := json.Marshal(message)
	return data
}

// asGob is for messages with attributes, which may be any bytes.
func asGob(message any) ([]byte, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(message); err != nil {
		return nil, err
	}
	if data.Len() > maxMessage {
		return nil, fmt.Errorf("it takes %d bytes, and at most %d cross the broker", data.Len(), maxMessage)
	}
	return data.Bytes(), nil
}

func fromGob(data []byte, message any) error {
	return gob.NewDecoder(bytes.NewReader(data)).Decode(message)
}

func cleanName(text string) string   { return clean(text, 80) }
func cleanReason(text string) string { return clean(text, 600) }

// clean makes one short line of what came from another process.
func clean(text string, limit int) string {
	var kept []rune
	for _, r := range text {
		switch {
		case len(kept) == limit:
			return string(kept) + "…"
		case unicode.IsSpace(r):
			kept = append(kept, ' ')
		case unicode.IsPrint(r):
			kept = append(kept, r)
		}
	}
	return strings.TrimSpace(string(kept))
}

// sleep reports whether the context has outlasted the wait.
func sleep(ctx context.Context, wait time.Duration) bool { return await(ctx, nil, wait) }

// await is sleep, cut short by a signal.
func await(ctx context.Context, early signal, wait time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-early:
	case <-time.After(wait):
	}
	return ctx.Err() == nil
}

// signal wakes one goroutine, and is never waited for by the sender.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// change wakes all who wait for it. Its owner's lock guards it.
type change struct{ waiting chan struct{} }

func (c *change) next() <-chan struct{} {
	if c.waiting == nil {
		c.waiting = make(chan struct{})
	}
	return c.waiting
}

func (c *change) happen() {
	if c.waiting != nil {
		close(c.waiting)
		c.waiting = nil
	}
}

// longer is the next wait after one more failure.
func longer(wait time.Duration) time.Duration { return min(max(2*wait, time.Second), 30*time.Second) }
