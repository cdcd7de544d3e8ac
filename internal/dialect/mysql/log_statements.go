package mysql

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/levada-flow/levada/internal/table/change"
)

// queryEvent is a statement with what it takes to read it.
type queryEvent struct {
	database, text []byte
	// collation is that of the client's character set.
	collation          int
	plainBackslashes   bool
	failed, mayBeLocal bool
}

func (r *logReader) parseQuery() (q queryEvent, err error) {
	const loadFields, noBackslashEscapes = 13, 1 << 20
	c := cursor{rest: r.body}
	c.take(8) // the session and the duration
	databaseSize := int(c.little(1))
	q.failed, q.mayBeLocal = c.little(2) != 0, r.header.Flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0
	statusSize := int(c.little(2))
	if r.header.EventType == replication.EXECUTE_LOAD_QUERY_EVENT {
		c.take(loadFields)
	}
	// The session's settings have no lengths. Only these come before the character set.
	for status := (cursor{rest: c.take(statusSize)}); len(status.rest) > 0; {
		const flags, sqlMode, autoIncrement, charset, catalogue = 0, 1, 3, 4, 6
		switch status.little(1) {
		case flags, autoIncrement:
			status.take(4)
		case sqlMode:
			q.plainBackslashes = status.little(8)&noBackslashEscapes != 0
		case catalogue:
			status.take(int(status.little(1)))
		case charset:
			q.collation, status.rest = int(status.little(2)), nil
		default:
			status.rest = nil
		}
	}
	q.database = c.take(databaseSize)
	if c.take(1); c.short {
		return q, errMalformed
	}
	if q.text = c.rest; r.header.EventType == replication.MARIADB_QUERY_COMPRESSED_EVENT {
		q.text, err = r.rows.inflate(nil, c.rest)
	}
	return q, err
}

func (r *logReader) readStatement(ctx context.Context) error {
	q, err := r.parseQuery()
	if err != nil {
		return err
	}
	// The server writes these itself, always in this spelling.
	t := &r.transaction
	switch string(q.text) {
	case "BEGIN":
		t.begun = true
		return nil
	case "COMMIT":
		t.ended = true
		return nil
	case "ROLLBACK":
		t.ended = true
		return r.undo("ROLLBACK")
	}
	text := string(q.text)
	t.ended = !t.begun
	if rest, isXA := strings.CutPrefix(text, "XA "); isXA {
		switch verb, xid, _ := strings.Cut(rest, " "); verb {
		case "START":
			t.begun, t.ended, t.held = true, false, &heldRows{}
		case "END":
			t.xid = xid
		default:
			t.ended = true
			return r.conclude(xid, verb == "COMMIT")
		}
		return nil
	}
	switch {
	case strings.HasPrefix(text, "SAVEPOINT "):
		return nil
	case strings.HasPrefix(text, "ROLLBACK TO "):
		return r.undo(text)
	}
	return r.interpret(ctx, q)
}

// undo answers a rollback, which is logged only if it could not take back everything.
func (r *logReader) undo(statement string) error {
	if held := r.transaction.held; held != nil {
		for _, images := range held.images {
			held.giveUp(images.table)
		}
	}
	return r.replace(r.tables.touched, statement)
}

func (r *logReader) interpret(ctx context.Context, q queryEvent) error {
	client := r.texts[q.collation]
	if client.needsMapping() {
		if err := r.db.withLink(ctx, func(l *link) error { _, err := r.texts.load(ctx, l, q.collation); return err }); err != nil {
			return err
		}
	}
	// MySQL and MariaDB rewrite some statements in UTF-8, so both readings count.
	readings := []string{string(q.text)}
	if client != nil && client.convertible() && client.unit == 0 {
		if converted := string(client.appendUTF8(nil, q.text)); converted != readings[0] {
			readings = []string{converted, readings[0]}
		}
	}
	told := map[*streamTable]bool{}
	for _, text := range readings {
		effect := effectOf(text, string(q.database), q.plainBackslashes)
		if effect.operation == change.Truncate && (q.failed || q.mayBeLocal) {
			effect.operation = change.Replace // a temporary table may have had its name
		}
		tables, err := r.affected(ctx, effect)
		if err != nil {
			return err
		}
		for _, table := range tables {
			if told[table] {
				continue
			}
			if told[table] = true; effect.through == nil && effect.operation != change.Truncate {
				table.layout = nil
			}
			if err := r.announce(effect.operation, table, text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *logReader) affected(ctx context.Context, effect statementEffect) (tables []*streamTable, err error) {
	s := r.tables
	if effect.through == nil {
		s.indirect = nil
	} else if s.indirect == nil {
		if err := r.db.withLink(ctx, func(l *link) (err error) { s.indirect, err = l.indirectWriters(ctx); return err }); err != nil {
			return nil, err
		}
	}
	for _, name := range effect.through {
		if s.indirect[strings.ToLower(name.Schema+"\x00"+name.Name)] {
			return s.all, nil
		}
	}
	if effect.anyTable {
		return s.all, nil
	}
	for _, name := range effect.tables {
		if table := s.byName[s.key(name)]; table != nil {
			tables = append(tables, table)
		} else if name.Name == "" {
			tables = append(tables, s.within(name.Schema, r.db.config.DBName)...)
		}
	}
	return tables, nil
}

// indirectWriters are the views, the functions, and the tables with triggers or with foreign
// keys that refer to them, as far as the user may see them. They are in lower case.
func (l *link) indirectWriters(ctx context.Context) (map[string]bool, error) {
	names := map[string]bool{}
	for _, sql := range []string{
		"SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE = 'VIEW'",
		"SELECT ROUTINE_SCHEMA, ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_TYPE = 'FUNCTION'",
		"SELECT EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS",
		"SELECT REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL",
	} {
		found, err := l.texts(ctx, sql)
		if err != nil {
			return nil, err
		}
		for _, row := range found {
			names[strings.ToLower(row[0]+"\x00"+row[1])] = true
		}
	}
	return names, nil
}
