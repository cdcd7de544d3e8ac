package postgres

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const beginReading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "

// view is an exported snapshot. Its exporter is a connection outside the pool,
// which does nothing but keep its transaction open.
type view struct {
	db *database
	// guard has the exporter, unless that is another process's.
	guard          guard
	mark, weakness string
	// name is what the snapshot is imported by. A restarted server gives out
	// the same names again, so an importer also compares the proof.
	name, proof string
	// sees is the snapshot as the server spells it, and path a digest of the exporter's search path.
	sees, path string
	closed     atomic.Bool
}

func (d *database) View(ctx context.Context, request dialect.ViewRequest) (dialect.View, error) {
	if request.Join != "" {
		return d.join(ctx, request)
	}
	limited, cancel := context.WithTimeout(ctx, d.options.ConnectTimeout)
	defer cancel()
	exporter, err := d.connect(limited)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, dialect.Errorf(dialect.Transient, "connect: no answer from the server within %s", d.options.ConnectTimeout)
	default:
		return nil, err
	}
	v := &view{db: d, guard: guard{exporter: exporter}}
	if err := v.open(ctx, exporter, request.Tables); err != nil {
		_ = exporter.Close()
		return nil, err
	}
	if request.Place {
		return v.place(ctx)
	}
	return v, nil
}

func (v *view) open(ctx context.Context, exporter *link, tables []schema.TableName) error {
	before, err := exporter.first(ctx, changesSQL)
	if err != nil {
		return err
	}
	exported, err := exporter.first(ctx, beginReading+"SELECT pg_catalog.pg_export_snapshot() AS name, pg_catalog.txid_current_snapshot() AS sees, "+
		proofSQL+" AS proof, "+pathSQL)
	if err != nil {
		return err
	}
	v.name, v.sees = exported.text("name"), exported.text("sees")
	v.proof, v.path = digest(exported.text("proof")), digest(exported.text("path"))
	if v.mark, err = v.takeMark(ctx, exporter, before.text("changes")); err != nil {
		return err
	}
	reached, err := v.guard.watch(ctx, tables, decoded[[]string](exported, "path"))
	v.weigh(reached, tables)
	return err
}

// weigh notes what the snapshot does not cover of the relations that reading the tables reaches.
func (v *view) weigh(reached []*relation, tables []schema.TableName) {
	for _, r := range reached {
		// What a view gives may change with the time of day, and no write.
		if r.kind == "v" || r.kind == "f" {
			v.mark = ""
		}
		if r.kind == "f" && v.weakness == "" && len(tables) > 0 {
			v.weakness = "the snapshot does not cover foreign table " + r.name.String() + "; stop writes to it for the run, or leave it out"
		}
	}
}

func (v *view) Weakness() string { return v.weakness }

func (v *view) Mark() string { return v.mark }

func (v *view) Reader(ctx context.Context) (dialect.Conn, error) {
	return v.db.lease(ctx, v.db.pool, true, v)
}

// enter puts a link into the snapshot. If it fails, the link is not left in a
// transaction that works.
func (v *view) enter(ctx context.Context, l *link) error {
	if v.closed.Load() {
		return dialect.Errorf(dialect.ViewLost, "the read view is closed")
	}
	sql := beginReading + "SET TRANSACTION SNAPSHOT " + quoteText(v.name) + "; SELECT " + proofSQL
	if l.status != idle {
		sql = "ROLLBACK; " + sql
	}
	seen, err := l.script(ctx, sql)
	if refusal, ok := errors.AsType[*serverError](err); ok && dialect.CauseOf(err) != dialect.Transient {
		return dialect.Errorf(dialect.ViewLost, "the read view has ended with the session that held it: %w", refusal)
	}
	if err == nil && digest(seen.rows[0][0]) != v.proof {
		return l.abandon(dialect.Errorf(dialect.ViewLost, "the read view has ended: the server was restarted, or is another"))
	}
	return err
}

func (v *view) Close() error {
	if v.closed.Swap(true) {
		return nil
	}
	return v.guard.close()
}
