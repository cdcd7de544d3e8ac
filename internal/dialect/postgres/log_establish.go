package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/levada-flow/levada/internal/dialect"
)

// tablesPerCommit keeps a change of the publication within the server's lock table.
const tablesPerCommit = 500

const beginAltering = "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; "

// publication is a stream's publication. pgoutput reads it as it was at each change, so:
//
//  1. It is made before the slot, and dropped after it.
//  2. A transaction that was open when a table came in may lack its earlier changes to that
//     table. The note says Settled only once all those have ended, so a kill skips no wait.
//  3. An adopted slot is older than it. Up to Until, changes are read through the one that is Borrowed.
type publication struct {
	name   string
	exists bool
	note
}

// note is the publication's comment, and a stored format.
type note struct {
	Settled  bool   `json:"settled"`
	Borrowed string `json:"borrowed,omitempty"`
	Until    string `json:"until,omitempty"`
}

func (l *link) publication(ctx context.Context, name string) (*publication, error) {
	p := &publication{name: name}
	return p, l.each(ctx, "SELECT pg_catalog.obj_description(oid, 'pg_publication') AS note FROM pg_catalog.pg_publication WHERE pubname = "+quoteText(name),
		func(e entry) { p.exists, p.note = true, decoded[note](e, "note") })
}

func (p *publication) noteSQL() string {
	text, _ := json.Marshal(p.note) // of strings and a boolean
	return "COMMENT ON PUBLICATION " + quote(p.name) + " IS " + quoteText(string(text))
}

// gives checks that the stream has every change after a position.
func (p *publication) gives(s slot, at pglogrepl.LSN) error {
	if err := s.gives(at); err != nil || p.exists {
		return err
	}
	return purged("publication %s has been dropped", p.name)
}

func (l *link) publishingOptions() string {
	options := "publish = 'insert, update, delete, truncate'"
	if l.logsGenerated() {
		// Without it, an update fails if the replica identity has such a column.
		options += ", publish_generated_columns = stored"
	}
	return "(" + options + ")"
}

func (l *link) logsGenerated() bool {
	var major int
	_, _ = fmt.Sscanf(l.pg.ParameterStatus("server_version"), "%d", &major)
	return major >= 18
}

// publish makes the publication list just the stream's tables.
func (l *link) publish(ctx context.Context, p *publication, stream dialect.Stream) error {
	tables, err := l.publishable(ctx, stream)
	if err != nil {
		return err
	}
	if !p.exists {
		if err := l.run(ctx, beginAltering+"CREATE PUBLICATION "+quote(p.name)+" WITH "+l.publishingOptions()+"; "+p.noteSQL()+"; COMMIT"); err != nil {
			return err
		}
		p.exists = true
	}
	var surplus []string
	err = l.each(ctx, wantedSQL(stream.Tables)+`SELECT pg_catalog.format('ONLY %I.%I', nspname, relname) AS name
		FROM pg_catalog.pg_publication p JOIN pg_catalog.pg_publication_rel ON prpubid = p.oid
		JOIN pg_catalog.pg_class c ON c.oid = prrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
		WHERE prrelid NOT IN (SELECT id FROM wanted) AND pubname = `+quoteText(p.name), func(e entry) { surplus = append(surplus, e.text("name")) })
	if err != nil {
		return err
	}
	alter := beginAltering + "ALTER PUBLICATION " + quote(p.name)
	for some := range slices.Chunk(surplus, tablesPerCommit) {
		if err := l.run(ctx, alter+" DROP TABLE "+strings.Join(some, ", ")+"; COMMIT"); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(slices.DeleteFunc(tables, func(t loggedTable) bool { return t.published }), tablesPerCommit) {
		added, names := dialect.Stream{Name: p.name}, []string{}
		for _, t := range some {
			added.Tables, names = append(added.Tables, t.name), append(names, "ONLY "+quoteTable(t.name))
		}
		p.Settled = false
		if err := l.run(ctx, alter+" ADD TABLE "+strings.Join(names, ", ")+"; "+p.noteSQL()); err != nil {
			return err
		}
		// Now the tables are locked against a change of their identity, though not against writes.
		if _, err := l.publishable(ctx, added); err != nil {
			return err
		}
		if err := l.run(ctx, "COMMIT"); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) settlePublication(ctx context.Context, p *publication) error {
	if p.Settled {
		return nil
	}
	if err := l.outwait(ctx); err != nil {
		return err
	}
	if p.Borrowed != "" && p.Until == "" {
		head, err := l.head(ctx)
		if err != nil {
			return err
		}
		p.Until = head.String()
	}
	p.Settled = true
	// Setting the options anew empties the cache of a sender. Before the minor releases of May 2025,
	// a transaction that was open when a table came in could leave it there as not published.
	return l.run(ctx, beginAltering+"ALTER PUBLICATION "+quote(p.name)+" SET "+l.publishingOptions()+"; "+p.noteSQL()+"; COMMIT")
}

// streamNamed reads what the server keeps under a name.
func (l *link) streamNamed(ctx context.Context, name string) (*publication, slot, error) {
	s, err := l.slot(ctx, name)
	if err != nil {
		return nil, s, err
	}
	p, err := l.publication(ctx, name)
	return p, s, err
}

func (g *changeLog) Establish(ctx context.Context, stream dialect.Stream, position string) (string, error) {
	var at pglogrepl.LSN
	err := g.alter(ctx, func(l *link) error {
		p, s, err := l.streamNamed(ctx, stream.Name)
		if err != nil {
			return err
		}
		if position == "" {
			at, err = l.startStream(ctx, p, s, stream)
			return err
		}
		if at, err = parsePosition(position); err != nil {
			return err
		}
		if err := p.gives(s, at); err != nil {
			return err
		}
		if err := l.publish(ctx, p, stream); err != nil {
			return err
		}
		return l.settlePublication(ctx, p)
	})
	if err != nil {
		return "", err
	}
	return at.String(), nil
}

// startStream keeps a slot that an earlier try has left, if it is of use.
func (l *link) startStream(ctx context.Context, p *publication, s slot, stream dialect.Stream) (pglogrepl.LSN, error) {
	if s.foreign {
		return 0, dialect.Errorf(dialect.Unusable, "slot %s belongs to another database or plugin; drop it, or use another repository", s.name)
	}
	usable := p.gives(s, s.confirmed) == nil
	if !usable {
		if err := l.dropSlot(ctx, s.name); err != nil {
			return 0, err
		}
		p.note = note{}
	}
	err := l.publish(ctx, p, stream)
	if err == nil && !usable {
		err = l.makeSlot(ctx, p, "pg_create_logical_replication_slot("+quoteText(s.name)+", 'pgoutput')")
	}
	if err == nil {
		err = l.settlePublication(ctx, p)
	}
	if err == nil {
		s, err = l.slot(ctx, s.name)
	}
	if err != nil {
		return 0, err
	}
	return s.confirmed, s.gives(s.confirmed)
}

// makeSlot first stores the note, which is not Settled: a commit may precede the slot and not yet be visible.
func (l *link) makeSlot(ctx context.Context, p *publication, call string) error {
	if err := l.run(ctx, beginAltering+p.noteSQL()+"; COMMIT"); err != nil {
		return err
	}
	return l.run(ctx, asLoginRole+"SELECT pg_catalog."+call)
}

var slotName = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

const beforeBackup = "before the backup, run CREATE PUBLICATION before_backup FOR TABLE ... (the tables to follow) and then " +
	"SELECT pg_create_logical_replication_slot('before_backup', 'pgoutput'), and give before_backup or before_backup@LSN as the position"

func (g *changeLog) Adopt(ctx context.Context, stream dialect.Stream, given string) (string, error) {
	name, position, placed := strings.Cut(given, "@")
	at, valid := parseLSN(position)
	if !slotName.MatchString(name) || placed && !valid || name == stream.Name {
		return "", dialect.Errorf(dialect.Unusable, "%q does not name a slot of yours, and PostgreSQL can go back only as far as a slot: %s", given, beforeBackup)
	}
	err := g.alter(ctx, func(l *link) error {
		theirs, err := l.slot(ctx, name)
		if err != nil {
			return err
		}
		if !placed {
			at = theirs.confirmed
		}
		if err := theirs.gives(at); err != nil {
			return fmt.Errorf("%w; %s", err, beforeBackup)
		}
		if err := l.checkBorrowed(ctx, name, stream); err != nil {
			return err
		}
		return l.copyStream(ctx, name, at, stream)
	})
	if err != nil {
		return "", err
	}
	return at.String(), nil
}

func (l *link) copyStream(ctx context.Context, from string, at pglogrepl.LSN, stream dialect.Stream) error {
	p, s, err := l.streamNamed(ctx, stream.Name)
	if err != nil {
		return err
	}
	copied := p.Borrowed == from && p.gives(s, at) == nil
	if !copied {
		if err := l.dropSlot(ctx, s.name); err != nil {
			return err
		}
		p.note = note{Borrowed: from}
	}
	err = l.publish(ctx, p, stream)
	if err == nil && !copied {
		err = l.makeSlot(ctx, p, "pg_copy_logical_replication_slot("+quoteText(from)+", "+quoteText(s.name)+", false)")
	}
	if err == nil {
		err = l.settlePublication(ctx, p)
	}
	if err == nil {
		s, err = l.slot(ctx, s.name)
	}
	if err != nil {
		return err
	}
	return s.gives(at)
}

// borrowedSQL finds a table of which a publication gives less than every change, whole and under its own name.
const borrowedSQL = `SELECT place FROM wanted WHERE id NOT IN (
	SELECT c.oid FROM pg_catalog.pg_publication p JOIN pg_catalog.pg_publication_tables t USING (pubname)
	JOIN pg_catalog.pg_namespace n ON nspname = schemaname JOIN pg_catalog.pg_class c ON relnamespace = n.oid AND relname = tablename
	WHERE pubname = %s AND pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pg_catalog.to_jsonb(t) ->> 'rowfilter' IS NULL
		AND NOT EXISTS (SELECT FROM pg_catalog.pg_publication_rel r WHERE prpubid = p.oid AND prrelid = c.oid AND pg_catalog.to_jsonb(r) ->> 'prattrs' IS NOT NULL))
ORDER BY place LIMIT 1`

func (l *link) checkBorrowed(ctx context.Context, name string, stream dialect.Stream) error {
	lacking, err := l.script(ctx, wantedSQL(stream.Tables)+fmt.Sprintf(borrowedSQL, quoteText(name)))
	if err != nil || len(lacking.rows) == 0 {
		return err
	}
	return dialect.Errorf(dialect.Unusable, "there is no publication %s that gives every change of table %s; %s",
		name, stream.Tables[number(lacking.rows[0][0])-1], beforeBackup)
}

func (g *changeLog) Remove(ctx context.Context, name string) error {
	return g.alter(ctx, func(l *link) error {
		if err := l.dropSlot(ctx, name); err != nil {
			return err
		}
		return l.run(ctx, beginAltering+"DROP PUBLICATION IF EXISTS "+quote(name)+"; COMMIT")
	})
}
