package mysql

import (
	"context"
	"errors"
	"sync"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/levada-flow/levada/internal/dialect"
)

// When MariaDB dies while it logs a transaction, the part that it wrote stays at the
// end of the file, and it sends that to any reader who comes by. Only a reader who
// connects at the very position before is sent on to the next file. So the first to
// meet a tear fails and notes the place, and the next connects anew there.
type tears struct {
	mu    sync.Mutex
	after map[logOffset]bool
}

var errTorn = dialect.Errorf(dialect.Transient, "a file of the binary log ends within a transaction, which a crash cut short")

func (t *tears) add(at logOffset) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.after == nil {
		t.after = map[logOffset]bool{}
	}
	t.after[at] = true
}

func (t *tears) has(at logOffset) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.after[at]
}

// explain gives an error of reading its cause, and notes what may be a tear.
func (r *logReader) explain(err error) error {
	refused, fromServer := errors.AsType[*protocol.MyError](err)
	if errors.Is(err, errTorn) || fromServer && refused.Code == errReadingLog {
		r.db.tears.add(r.reached)
	}
	return r.feed.explain(err)
}

func (r *logReader) avoidTear(ctx context.Context) error {
	if r.reached == r.connectedAt || !r.db.tears.has(r.reached) {
		return nil
	}
	_ = r.feed.Close()
	return r.connect(ctx)
}

// connect asks for the log from the reader's position.
func (r *logReader) connect(ctx context.Context) error {
	start, err := parseGTIDs(r.position.String()) // a copy
	if err != nil {
		return err
	}
	return r.db.withLink(ctx, func(l *link) error {
		feed, err := l.openFeed(ctx, start, r.id)
		if err == nil {
			r.events, r.connectedAt, r.arrived = events{feed: feed, unpacker: r.unpacker}, r.reached, false
		}
		return err
	})
}
