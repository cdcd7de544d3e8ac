package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// publishers is how many loans may be on their way to the stream at once.
const publishers = 64

// stream keeps a round's work queue in the broker, with a message for each loan.
type stream struct {
	link  *link
	about announcement
	book  *book
	name  string
	// generation is in the consumer's name. The numbers of messages start again
	// in a new stream, where an acknowledgement meant for the old one would do harm.
	generation atomic.Int64
	// made says that there may be something to remove.
	made bool
	// doubted asks for a check that the stream is still there.
	doubted signal
	failing atomic.Bool

	mu     sync.Mutex
	unsent []uint64
	added  signal
}

func newStream(link *link, about announcement, book *book) *stream {
	return &stream{link: link, about: about, book: book, name: streamName(about.Repository), doubted: newSignal(), added: newSignal()}
}

func (s *stream) consumer() string { return fmt.Sprint(s.about.Epoch, "-", s.generation.Load()) }

// create replaces any stream of the same name.
func (s *stream) create(ctx context.Context) error {
	return s.link.attempt(ctx, "make the stream "+s.name, func(ctx context.Context) error {
		if err := s.delete(ctx); err != nil {
			return err
		}
		s.made = true
		s.generation.Add(1)
		_, err := s.link.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: s.name, Description: "Levada: " + s.about.Flow, Subjects: []string{loansSubject(s.about.Epoch)},
			Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage,
		})
		if err != nil {
			return err
		}
		_, err = s.link.js.CreateOrUpdateConsumer(ctx, s.name, jetstream.ConsumerConfig{
			Durable: s.consumer(), AckPolicy: jetstream.AckExplicitPolicy, AckWait: s.about.Deadline,
			MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 1 << 16,
		})
		return err
	})
}

func (s *stream) delete(ctx context.Context) error {
	if err := s.link.js.DeleteStream(ctx, s.name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}

func (s *stream) remove() {
	if !s.made {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), brokerTimeout)
	defer cancel()
	if err := s.delete(ctx); err != nil {
		if !s.link.up.Load() {
			err = errors.New("NATS cannot be reached")
		}
		s.link.log.Warn("a stream is left in NATS; the next run of this repository removes it, or use: nats stream rm "+s.name, "error", err)
	}
}

// keepWhole makes the stream again whenever it is lost, and then raises remade.
func (s *stream) keepWhole(ctx context.Context, remade signal) {
	for wait := s.about.Deadline; await(ctx, s.doubted, wait); {
		if !s.isLost(ctx) {
			continue
		}
		if err := s.create(ctx); err != nil {
			s.complain(ctx, err)
			wait = s.book.beat
			sleep(ctx, wait) // however often it is doubted
			continue
		}
		s.link.log.Warn("NATS had lost the stream, which has been made again", "stream", s.name)
		wait = s.about.Deadline
		s.add(s.book.outstanding()...)
		remade.raise()
	}
}

func (s *stream) isLost(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, s.about.Deadline)
	defer cancel()
	_, err := s.link.js.Consumer(ctx, s.name, s.consumer())
	return errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound)
}

// add has the loans published, and does not wait for that.
func (s *stream) add(serials ...uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent = append(s.unsent, serials...)
	s.added.raise()
}

func (s *stream) keepFilled(ctx context.Context) {
	var publishing errgroup.Group
	publishing.SetLimit(publishers)
	for {
		select {
		case <-ctx.Done():
			_ = publishing.Wait()
			return
		case <-s.added:
		}
		s.mu.Lock()
		serials := s.unsent
		s.unsent = nil
		s.mu.Unlock()
		for _, serial := range serials {
			publishing.Go(func() error {
				s.publish(ctx, serial)
				return nil
			})
		}
	}
}

// publish tries for as long as the loan lasts.
func (s *stream) publish(ctx context.Context, serial uint64) {
	for ok := true; ok; ok = sleep(ctx, s.book.beat) {
		data := s.book.offerOf(serial)
		if data == nil {
			return
		}
		attempt, cancel := context.WithTimeout(ctx, s.about.Deadline)
		_, err := s.link.js.Publish(attempt, loansSubject(s.about.Epoch), data, jetstream.WithRetryAttempts(0))
		cancel()
		if err == nil {
			s.failing.Store(false)
			return
		}
		s.doubted.raise()
		var refusal *jetstream.APIError
		if errors.As(err, &refusal) { // an outage and a lost stream are logged elsewhere
			s.complain(ctx, err)
		}
	}
}

func (s *stream) complain(ctx context.Context, err error) {
	if ctx.Err() == nil && !s.failing.Swap(true) {
		s.link.log.Warn("NATS takes no work for the workers; trying again", "stream", s.name, "error", err)
	}
}
