package mysql

import (
	"context"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

// logReader turns events into changes.
//
//  1. The position moves only when a transaction's last event has been read.
//  2. Whatever may have changed a table of the stream, and cannot be given as rows,
//     is a Replace of it or an error. That includes an event of an unknown type.
type logReader struct {
	events
	db     *database
	server server
	id     uint32
	tables *streamTables
	texts  charsets

	position gtids
	// reached is where the position lies in the log's files, and connectedAt where it lay when the feed was opened.
	reached, connectedAt logOffset
	// arrived says that the server has skipped all that precedes the first position.
	arrived bool

	transaction transaction
	prepared    preparedTransactions
	// mapped has the tables of the current statement by their ids, and nil for those outside the stream.
	mapped map[uint64]*streamTable
	rows   rowDecoder
	change change.Change
	visit  func(*change.Change) error
}

type transaction struct {
	gtid gtid
	// spelled gets its Position with the first change.
	spelled change.Transaction
	// begun is false of one that is a single statement.
	begun, ended bool
	// held collects the rows of an XA transaction, whose fate comes later.
	held *heldRows
	xid  string
}

func (b binlog) Read(ctx context.Context, stream dialect.Stream, position string) (dialect.LogReader, error) {
	start, err := parseGTIDs(position)
	if err != nil {
		return nil, err
	}
	r := &logReader{db: b.db, id: replicaID(stream.Name), position: start, mapped: map[uint64]*streamTable{}}
	err = b.db.withLink(ctx, func(l *link) error {
		settings, err := l.settings(ctx, "lower_case_table_names")
		if err != nil {
			return err
		}
		r.server, r.tables = l.server, newStreamTables(stream.Tables, b.db.config.DBName, settings["lower_case_table_names"] != "0")
		r.texts, err = l.charsets(ctx)
		return err
	})
	if err == nil {
		err = r.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *logReader) Next(ctx context.Context, deadline time.Time, visit func(*change.Change) error) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	r.feed.ctx, r.visit = ctx, visit
	if err := r.avoidTear(ctx); err != nil {
		return false, err
	}
	if began, err := r.awaitTransaction(deadline); !began || err != nil {
		return false, err
	}
	for !r.transaction.ended {
		if err := r.next(); err != nil {
			return false, r.explain(err)
		}
		if err := r.withinTransaction(ctx); err != nil {
			return false, err
		}
	}
	if err := r.closePayload(); err != nil {
		return false, r.explain(err)
	}
	r.position.add(r.transaction.gtid)
	r.reached = r.end
	r.tables.untouch()
	return true, nil
}

func (r *logReader) awaitTransaction(deadline time.Time) (bool, error) {
	for {
		ready, err := r.feed.await(deadline)
		if ready {
			err = r.next()
		}
		if err != nil {
			return false, r.explain(err)
		}
		if !ready {
			return false, nil
		}
		if began, err := r.betweenTransactions(); began || err != nil {
			return began, err
		}
	}
}

func (r *logReader) betweenTransactions() (began bool, err error) {
	switch r.header.EventType {
	case replication.GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return true, r.begin()
	case replication.ANONYMOUS_GTID_EVENT:
		return false, errNoLog
	case replication.ROTATE_EVENT:
		c := cursor{rest: r.body}
		next := logOffset{offset: int64(c.little(8)), file: fileNumber(string(c.rest))}
		if next.file < r.end.file {
			return false, purged(r.position, "its log has been reset")
		}
		r.end = next
	case replication.PREVIOUS_GTIDS_EVENT:
		if earlier, err := protocol.DecodeMysqlGTIDSet(r.body); err == nil && !r.position.hasAll(gtids{set: *earlier}) {
			return false, purged(r.position, "it has transactions that are not in its log, among %s", earlier)
		}
	case replication.MARIADB_GTID_LIST_EVENT:
		r.arrived = r.arrived || listedGTIDs(r.body).hasAll(r.position)
	case replication.INCIDENT_EVENT:
		// MariaDB also sends those that lie among the transactions which it skips.
		if r.arrived || !r.server.mariaDB {
			return false, r.incident()
		}
	default:
		return false, r.passOver()
	}
	return false, nil
}

func listedGTIDs(body []byte) gtids {
	const countMask = 1<<28 - 1
	listed, c := newGTIDs(), cursor{rest: body}
	for n := c.little(4) & countMask; n > 0 && !c.short; n-- {
		if g := (gtid{mariaDB: true, domain: uint32(c.little(4)), server: uint32(c.little(4)), number: c.little(8)}); !listed.has(g) {
			listed.add(g)
		}
	}
	return listed
}

func (r *logReader) begin() error {
	const preparedXA = 64
	t := transaction{spelled: change.Transaction{Time: int64(r.header.Timestamp) * 1e6}}
	var event replication.GtidTaggedLogEvent
	var err error
	switch r.header.EventType {
	case replication.MARIADB_GTID_EVENT:
		c := cursor{rest: r.body}
		t.gtid = gtid{mariaDB: true, server: r.header.ServerID, number: c.little(8), domain: uint32(c.little(4))}
		flags := c.little(1)
		if t.begun = flags&replication.BINLOG_MARIADB_FL_STANDALONE == 0; flags&preparedXA != 0 {
			t.held = &heldRows{}
		}
	case replication.GTID_EVENT:
		err = event.GTIDEvent.Decode(r.body)
	default:
		err = event.Decode(r.body)
	}
	if !t.gtid.mariaDB {
		if err != nil || len(event.SID) != len(uuid.UUID{}) {
			return errMalformed
		}
		t.gtid = gtid{source: uuid.UUID(event.SID), tag: event.Tag, number: uint64(event.GNO)}
		if event.ImmediateCommitTimestamp != 0 {
			t.spelled.Time = int64(event.ImmediateCommitTimestamp)
		}
	}
	if r.position.has(t.gtid) {
		return purged(r.position, "transaction %s comes after it, so the log has been reset%s", t.gtid,
			r.server.pick(" or is out of order, which SET GLOBAL gtid_strict_mode = ON prevents", ""))
	}
	if r.reached == (logOffset{}) {
		r.db.milestones.add(r.position.String(), logOffset{r.end.file, r.end.offset - int64(r.header.EventSize)})
	}
	r.transaction, r.arrived = t, true
	return nil
}

func (r *logReader) withinTransaction(ctx context.Context) error {
	kind := r.header.EventType
	if layout, isRows := rowsLayoutOf(kind); isRows {
		return r.readRows(layout)
	}
	switch kind {
	case replication.TABLE_MAP_EVENT:
		return r.mapTable(ctx)
	case replication.XID_EVENT:
		r.transaction.ended = true
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return r.readStatement(ctx)
	case replication.XA_PREPARE_LOG_EVENT:
		return r.prepare(len(r.body) > 0 && r.body[0] != 0)
	case replication.INCIDENT_EVENT:
		return r.incident()
	case replication.ROTATE_EVENT:
		return r.explain(errTorn)
	default:
		return r.passOver()
	}
	return nil
}

func (r *logReader) incident() error {
	return purged(r.position, "its log records an incident, which means that it failed to log some changes")
}

// passOver accepts only an event that changes no row.
func (r *logReader) passOver() error {
	switch r.header.EventType {
	case replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2, replication.FORMAT_DESCRIPTION_EVENT, replication.STOP_EVENT,
		replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
		replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT,
		replication.IGNORABLE_EVENT, replication.ROWS_QUERY_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
		replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_GTID_LIST_EVENT,
		replication.MARIADB_START_ENCRYPTION_EVENT:
		return nil
	}
	if r.header.Flags&replication.LOG_EVENT_IGNORABLE_F != 0 {
		return nil
	}
	return dialect.Errorf(dialect.Unusable, "after position %s the binary log has an event of type %d, which Levada cannot read there; "+
		"copy the tables afresh", r.position, r.header.EventType)
}

func (r *logReader) Position() string {
	position := r.position.String()
	if r.reached != (logOffset{}) {
		r.db.milestones.add(position, r.reached)
	}
	return position
}

// Acknowledge has nothing to do: the server forgets its log by age alone.
func (*logReader) Acknowledge(string) {}

func (r *logReader) Close() error {
	if r.unpacker != nil {
		r.unpacker.Close()
	}
	return r.feed.Close()
}
