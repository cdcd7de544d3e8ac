package mysql

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/levada-flow/levada/internal/dialect"
)

// feed is a connection on which the server sends its log, an event to a message.
//
//  1. Nothing reads ahead: what has not been asked for waits in the network, and the
//     server waits with it. The library's syncer would queue whole events, and unpack
//     a compressed transaction in memory.
//  2. The server sends heartbeats, so StallTimeout of waiting in silence, over any
//     number of calls, means that it is gone.
//  3. Only await gives up at a deadline, and it consumes nothing.
type feed struct {
	db     *database
	start  gtids
	socket *dialect.Socket
	// conn is the socket, or TLS over it.
	conn net.Conn
	in   *bufio.Reader

	ctx      context.Context
	deadline time.Time
	silence  time.Duration

	// left is the bytes to come of a packet, and more says that the message has another.
	left int
	more bool
}

// passerBy is the replica id that displaces no other reader.
const passerBy = 0

// replicaID is the same for every reader of a stream, so that each ends the one before.
// It is in the upper half of the range, where people do not number their servers.
func replicaID(stream string) uint32 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(stream))
	return hash.Sum32() | 1<<31
}

// openFeed returns once the server has accepted the position.
func (l *link) openFeed(ctx context.Context, start gtids, id uint32) (*feed, error) {
	// The server itself would pass over a source or a domain that it does not know.
	head, err := l.logged(ctx)
	if err == nil && !head.hasAll(start) {
		head, err = l.committed(ctx, lockSeconds*time.Second)
	}
	if err != nil {
		return nil, err
	}
	if !head.hasAll(start) {
		return nil, purged(start, "its log ends at %s, so it has been reset or this is another server", head)
	}
	f := &feed{db: l.db, start: start, ctx: ctx}
	f.in = bufio.NewReaderSize(readerFunc(f.receive), wireBuffer)
	if err = f.request(l.server, id, true); err != nil && l.db.config.AllowFallbackToPlaintext && strings.Contains(err.Error(), "does not support TLS") {
		_ = f.Close()
		err = f.request(l.server, id, false)
	}
	if err == nil {
		err = f.checkAnswer()
	}
	if err != nil {
		_ = f.Close()
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *feed) request(s server, id uint32, withTLS bool) (err error) {
	config := f.db.config
	if f.socket, err = dialect.Dial(f.ctx, config.Net, config.Addr, f.db.options); err != nil {
		return err
	}
	socket := f.socket
	defer context.AfterFunc(f.ctx, func() { _ = socket.Close() })()
	session, err := client.ConnectWithDialer(f.ctx, config.Net, config.Addr, config.User, config.Passwd, "",
		func(context.Context, string, string) (net.Conn, error) { return socket, nil },
		func(c *client.Conn) error {
			if withTLS {
				c.SetTLSConfig(config.TLS)
			}
			return nil
		})
	if err != nil {
		return err
	}
	settings := fmt.Sprintf("SET net_write_timeout = 2147483, lc_messages = 'en_US', @master_binlog_checksum = 'NONE', "+
		"@source_binlog_checksum = 'NONE', @master_heartbeat_period = %[1]d, @source_heartbeat_period = %[1]d",
		min(f.db.options.StallTimeout/4, time.Second).Nanoseconds())
	if s.mariaDB {
		settings += ", @mariadb_slave_capability = 4, @slave_gtid_strict_mode = 1, @slave_connect_state = " + quoteText(f.start.spelling())
	}
	if _, err := session.Execute(settings); err != nil {
		return err
	}
	f.conn = session.Conn.Conn
	session.ResetSequence()
	return session.WritePacket(dumpCommand(s, f.start, id))
}

// dumpCommand begins with room for the packet's header.
func dumpCommand(s server, start gtids, id uint32) []byte {
	const firstEvent = 4
	le := binary.LittleEndian
	if s.mariaDB {
		command := le.AppendUint32(append(make([]byte, 4), protocol.COM_BINLOG_DUMP), firstEvent)
		return le.AppendUint32(le.AppendUint16(command, 0), id)
	}
	set := start.set.Encode()
	command := le.AppendUint32(le.AppendUint16(append(make([]byte, 4), protocol.COM_BINLOG_DUMP_GTID), 0), id)
	command = le.AppendUint64(le.AppendUint32(command, 0), firstEvent) // no file is named
	return append(le.AppendUint32(command, uint32(len(set))), set...)
}

// checkAnswer consumes the first message only if it is a refusal.
func (f *feed) checkAnswer() error {
	start, err := f.in.Peek(5)
	if err != nil || start[4] == protocol.OK_HEADER {
		return err
	}
	return f.next()
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

var errNothingYet = errors.New("the deadline has passed")

func (f *feed) receive(p []byte) (int, error) {
	began := time.Now()
	limit := began.Add(f.db.options.StallTimeout - f.silence)
	if !f.deadline.IsZero() && f.deadline.Before(limit) {
		limit = f.deadline
	}
	// With a deadline in the past, not even what has arrived would be read.
	if soon := began.Add(time.Millisecond); limit.Before(soon) {
		limit = soon
	}
	if err := f.conn.SetReadDeadline(limit); err != nil {
		return 0, err
	}
	defer context.AfterFunc(f.ctx, func() { _ = f.Close() })()
	n, err := f.conn.Read(p)
	if f.silence += time.Since(began); n > 0 {
		f.silence = 0
		return n, nil
	}
	switch {
	case errors.Is(err, io.EOF):
		return 0, errors.New("the server closed it") // io.EOF would end a message
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return 0, err
	case f.silence >= f.db.options.StallTimeout:
		return 0, fmt.Errorf("the server sent no heartbeat for %s", f.db.options.StallTimeout)
	}
	return 0, errNothingYet
}

// await reports whether a message begins before the deadline.
func (f *feed) await(deadline time.Time) (bool, error) {
	if f.deadline = deadline; deadline.IsZero() {
		f.deadline = time.Unix(0, 0)
	}
	_, err := f.in.Peek(1)
	if f.deadline = (time.Time{}); errors.Is(err, errNothingYet) {
		return false, nil
	}
	return err == nil, err
}

// next moves on to the next message, whose event Read then gives.
func (f *feed) next() error {
	if f.left > 0 || f.more {
		if _, err := io.Copy(io.Discard, f); err != nil {
			return err
		}
	}
	if err := f.nextPacket(); err != nil {
		return err
	}
	status, err := f.in.ReadByte()
	if f.left--; err != nil || status == protocol.OK_HEADER {
		return err
	}
	const stateEnd = 2 + 1 + 5 // a number, "#" and the SQLSTATE
	text, err := io.ReadAll(f)
	if err != nil || status != protocol.ERR_HEADER || len(text) < stateEnd {
		return errors.New("the server stopped sending")
	}
	return &protocol.MyError{Code: binary.LittleEndian.Uint16(text), State: string(text[3:stateEnd]), Message: string(text[stateEnd:])}
}

func (f *feed) nextPacket() error {
	header, err := f.in.Peek(4)
	if err != nil {
		return err
	}
	f.left = int(protocol.FixedLengthInt(header[:3]))
	f.more = f.left == protocol.MaxPayloadLen
	_, err = f.in.Discard(4)
	return err
}

func (f *feed) Read(p []byte) (int, error) {
	for f.left <= 0 {
		if !f.more {
			return 0, io.EOF
		}
		if err := f.nextPacket(); err != nil {
			return 0, err
		}
	}
	n, err := f.in.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, err
}

func (f *feed) Close() error {
	if f.socket != nil {
		_ = f.socket.Close()
	}
	return nil
}

// Every failure to send the log has one number, so only the words tell them apart.
var (
	lostPosition = regexp.MustCompile(`(?i)purged|more GTIDs than|not in the master's binlog|missing the GTID|find GTID state`)
	lastingFault = regexp.MustCompile(`(?i)not open|anonymous|GTID_MODE|max_allowed_packet|checksum|crc|bogus|server_id was not set`)
)

// explain gives an error of the connection its cause.
func (f *feed) explain(err error) error {
	if f.ctx.Err() != nil {
		return f.ctx.Err()
	}
	if _, ours := errors.AsType[*dialect.Error](err); ours {
		return err
	}
	refused, fromServer := errors.AsType[*protocol.MyError](err)
	switch {
	case !fromServer:
		return dialect.Errorf(dialect.Transient, "the connection to the log of %s was lost: %s", f.db.config.Addr, err.Error())
	case refused.Code == errReadingLog && lostPosition.MatchString(refused.Message):
		return purged(f.start, "%s", refused.Message)
	case refused.Code == errReadingLog && lastingFault.MatchString(refused.Message):
		return dialect.Errorf(dialect.Unusable, "the server cannot send its binary log: %s", refused.Message)
	}
	known := serverError(refused.Code, refused.State, refused.Message, dialect.Transient)
	if known.Cause == dialect.Denied {
		return dialect.Errorf(dialect.Denied, "read the binary log, which needs GRANT REPLICATION SLAVE ON *.*: %w", known)
	}
	return dialect.Errorf(known.Cause, "read the binary log: %w", known)
}
