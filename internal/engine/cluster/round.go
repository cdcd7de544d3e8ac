package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// longestFarewell bounds how long the end of a round waits for the broker to be back and the workers to go.
const longestFarewell = 2 * time.Second

// round joins a book to the broker.
type round struct {
	*book
	link     *link
	briefing []byte
	// about is the announcement, but for what changes.
	about  announcement
	stream *stream

	lastSerial     atomic.Uint64
	warnedOversize atomic.Bool

	ctx           context.Context
	cancel        context.CancelFunc
	running       sync.WaitGroup
	subscriptions []*nats.Subscription
	sought        signal
	ending        sync.Once
}

func newRound(link *link, settings Settings, repositoryID, flow string, briefing []byte) *round {
	r := &round{link: link, briefing: briefing, sought: newSignal(), about: announcement{
		edition: edition{protocol, settings.Version}, Repository: repositoryID,
		Flow: cleanName(flow), Epoch: rand.Text(), Deadline: settings.Deadline,
	}}
	r.book = newBook(settings.Deadline, settings.Log, r.answer)
	r.stream = newStream(link, r.about, r.book)
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *round) begin(ctx context.Context) error {
	if err := r.link.attempt(ctx, "listen for workers", r.listen); err != nil {
		return err
	}
	if err := r.stream.create(ctx); err != nil {
		return err
	}
	r.running.Go(r.keepAnnouncing)
	r.running.Go(r.keepTime)
	r.running.Go(func() { r.stream.keepWhole(r.ctx, r.sought) })
	r.running.Go(func() { r.stream.keepFilled(r.ctx) })
	r.running.Go(func() {
		select {
		case <-r.ctx.Done():
		case <-r.link.broken.Done():
			r.log.Warn("the workers may get no more work", "error", context.Cause(r.link.broken))
		}
	})
	return nil
}

// listen also tries each subject that the round will publish to, since the broker denies one without failing the call.
func (r *round) listen(ctx context.Context) error {
	conn := r.link.conn
	for subject, handler := range map[string]nats.MsgHandler{
		roundSubject(r.about.Epoch, "*"): r.serve,
		seekSubject:                      func(*nats.Msg) { r.sought.raise() },
	} {
		subscription, err := conn.Subscribe(subject, handler)
		if err != nil {
			return err
		}
		r.subscriptions = append(r.subscriptions, subscription)
	}
	for _, subject := range []string{announceSubject, roundSubject(r.about.Epoch, verbEcho), loansSubject(r.about.Epoch), conn.NewInbox()} {
		if err := conn.Publish(subject, nil); err != nil {
			return err
		}
	}
	err := conn.FlushWithContext(ctx)
	if denied := conn.LastError(); errors.Is(denied, nats.ErrPermissionViolation) {
		return denied
	}
	return err
}

// serve drops what it cannot read.
func (r *round) serve(msg *nats.Msg) {
	switch msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:] {
	case verbEcho:
		r.echo()
	case verbBriefing:
		r.answer(msg.Reply, r.briefing)
	case verbJoin:
		if j := (joining{}); json.Unmarshal(msg.Data, &j) == nil && isToken(j.ID) {
			refusal := r.about.mismatch(j.edition)
			if refusal == "" {
				refusal = j.Unfit
			}
			if refusal = cleanReason(refusal); refusal != "" {
				r.refuse(j.ID, j.Name, refusal)
			}
			r.answer(msg.Reply, asJSON(admission{refusal}))
		}
	case verbHeartbeat:
		if h := (heartbeat{}); json.Unmarshal(msg.Data, &h) == nil && isToken(h.Worker.ID) {
			r.answer(msg.Reply, asJSON(r.heartbeat(h)))
		}
	case verbClaim:
		if c := (claim{}); json.Unmarshal(msg.Data, &c) == nil && isToken(c.Worker.ID) {
			r.answer(msg.Reply, []byte(r.claim(c)))
		}
	case verbReport:
		if got := (result{}); fromGob(msg.Data, &got) == nil && isToken(got.Worker.ID) {
			if verdict, now := r.report(got, msg.Reply); now {
				r.answer(msg.Reply, []byte(verdict))
			}
		}
	}
}

// answer may fail, since the worker asks again.
func (r *round) answer(inbox string, data []byte) {
	if inbox != "" {
		_ = r.link.conn.Publish(inbox, data)
	}
}

func (r *round) announce(ended bool) {
	now := r.about
	now.Consumer, now.Ended = r.stream.consumer(), ended
	_ = r.link.conn.Publish(announceSubject, asJSON(now))
}

func (r *round) keepAnnouncing() {
	for ok := true; ok; ok = await(r.ctx, r.sought, r.beat) {
		r.announce(false)
		_ = r.link.conn.Publish(roundSubject(r.about.Epoch, verbEcho), nil)
	}
}

// keepTime makes no call on the broker, so loans end even when a socket stalls.
func (r *round) keepTime() {
	for last := time.Now(); sleep(r.ctx, r.beat); last = time.Now() {
		r.pass(min(time.Since(last), 2*r.beat))
	}
}

func (r *round) linkChanged(up bool) {
	r.setLinked(up)
	if up {
		r.stream.doubted.raise()
		r.sought.raise()
	}
}

func (r *round) Lend(lent loan.Loan, deaths int) <-chan loan.Ending {
	serial := r.lastSerial.Add(1)
	data, err := asGob(offer{serial, lent})
	if err != nil && !r.warnedOversize.Swap(true) {
		r.log.Warn("a flowfile is too large for a worker, and stays with the coordinator", "queue", lent.Queue, "error", err)
	}
	ending := r.enter(serial, data, deaths)
	r.stream.add(serial)
	return ending
}

func (r *round) Status() loan.Status {
	status := r.status()
	status.Broker = r.link.broker
	return status
}

func (r *round) End() {
	r.ending.Do(func() {
		r.close()
		r.cancel()
		r.running.Wait()
		r.sayFarewell()
		r.stream.remove()
		r.unsubscribe()
	})
}

// sayFarewell repeats itself for the workers that are only now getting their connection back.
func (r *round) sayFarewell() {
	ctx, cancel := context.WithTimeout(context.Background(), min(r.deadline+2*reconnectWait, longestFarewell))
	defer cancel()
	for ctx.Err() == nil {
		r.announce(true)
		anyLive, changed := r.anyLive()
		if !anyLive && r.link.up.Load() {
			return
		}
		select {
		case <-changed:
		case <-time.After(reconnectWait / 2):
		}
	}
}

func (r *round) unsubscribe() {
	for _, subscription := range r.subscriptions {
		_ = subscription.Unsubscribe()
	}
}
