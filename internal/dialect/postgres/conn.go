package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// conn is one lease of a link.
type conn struct {
	db    *database
	link  *link
	lease *dialect.Lease[*link]
	// view, if not nil, is the snapshot that every statement must see.
	view *view
	// rows is the result being streamed, if any.
	rows       *rows
	savepoints dialect.Savepoints
}

// ready prepares a link that has just been leased.
func (c *conn) ready(ctx context.Context, reading bool) error {
	if err := c.db.endOrphans(ctx, c.link); err != nil {
		return err
	}
	if !reading {
		c.link.unlist()
	}
	if reading != c.link.reading {
		// With row security off, a query that a policy would filter fails instead.
		if err := c.link.run(ctx, "SET row_security = "+strconv.FormatBool(!reading)); err != nil {
			return err
		}
		c.link.reading = reading
	}
	return c.settle(ctx)
}

// settle comes before each statement. It frees the link, and brings it back
// into its view if an error or a COMMIT has taken it out.
func (c *conn) settle(ctx context.Context) error {
	if c.link == nil {
		return dialect.Errorf(dialect.BadStatement, "the connection was used after its release")
	}
	if c.rows != nil {
		_ = c.rows.Close()
	}
	if c.view != nil && c.link.status != working {
		return c.view.enter(ctx, c.link)
	}
	return nil
}

func (c *conn) run(ctx context.Context, sql string) error {
	if err := c.settle(ctx); err != nil {
		return err
	}
	return c.link.run(ctx, sql)
}

func (c *conn) Exec(ctx context.Context, sql string, args ...record.Value) (int64, error) {
	parse, bind, err := c.statement(ctx, sql, args)
	if err != nil {
		return 0, err
	}
	var outcome answer
	err = c.link.exchange(ctx, func(kind byte, body []byte) error {
		if kind == msgComplete {
			_ = outcome.visit(kind, body)
		}
		return c.link.watchStatement(kind, body)
	}, parse, bind, &pgproto3.Execute{}, &pgproto3.Sync{})
	if err != nil {
		return 0, err
	}
	return outcome.count(), nil
}

// watchStatement looks at the messages that a user's statement causes.
func (l *link) watchStatement(kind byte, body []byte) error {
	switch kind {
	case msgCopyIn, msgCopyOut:
		return dialect.Errorf(dialect.BadStatement, "COPY to or from the client cannot be run as a statement; use SELECT or INSERT")
	case msgComplete:
		tag := strings.TrimSuffix(string(body), "\x00")
		verb, _, _ := strings.Cut(tag, " ")
		l.altered = l.altered || tag != "SET CONSTRAINTS" && slices.Contains([]string{"SET", "RESET", "DISCARD", "DEALLOCATE", "DO", "CALL"}, verb)
	}
	return nil
}

// statement turns a user's statement into messages.
func (c *conn) statement(ctx context.Context, sql string, args []record.Value) (*pgproto3.Parse, *pgproto3.Bind, error) {
	if err := checkSQL(sql); err != nil {
		return nil, nil, err
	}
	if err := c.settle(ctx); err != nil {
		return nil, nil, err
	}
	if c.view == nil {
		c.link.unlist()
	} else if err := c.view.guard.admit(ctx, c, sql); err != nil {
		return nil, nil, err
	}
	c.link.altered = c.link.altered || strings.Contains(strings.ToLower(sql), "set_config")
	parse, bind := &pgproto3.Parse{Query: sql}, &pgproto3.Bind{}
	if len(args) == 0 {
		return parse, bind, nil
	}
	var marks int
	parse.Query, marks = lexicon.Rewrite(sql, func(n int) string { return " $" + strconv.Itoa(n) + " " })
	if marks != len(args) {
		return nil, nil, dialect.Errorf(dialect.BadStatement, "the statement has %d parameters (?) but %d arguments", marks, len(args))
	}
	for i, arg := range args {
		if arg.Kind == record.Unchanged {
			return nil, nil, dialect.Errorf(dialect.BadData, "argument %d has no value", i+1)
		}
		data, format := []byte{}, int16(pgproto3.TextFormat)
		switch arg.Kind {
		case record.Null:
			data = nil
		case record.Bytes:
			data, format = append(data, arg.Bytes...), pgproto3.BinaryFormat
		default:
			data = appendText(data, arg)
		}
		parse.ParameterOIDs = append(parse.ParameterOIDs, parameterType(arg))
		bind.ParameterFormatCodes = append(bind.ParameterFormatCodes, format)
		bind.Parameters = append(bind.Parameters, data)
	}
	return parse, bind, nil
}

func (c *conn) Begin(ctx context.Context) error {
	if err := c.settle(ctx); err != nil {
		return err
	}
	if c.link.status != idle && c.link.broken == nil {
		return dialect.Errorf(dialect.BadStatement, "a transaction is already open")
	}
	c.link.unlist()
	return c.link.run(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE")
}

// inTransaction is settle for what only a transaction may do.
func (c *conn) inTransaction(ctx context.Context) error {
	if err := c.settle(ctx); err != nil {
		return err
	}
	if c.link.status == idle && c.link.broken == nil {
		return dialect.Errorf(dialect.BadStatement, "no transaction is open")
	}
	return nil
}

func (c *conn) Commit(ctx context.Context) error {
	if err := c.inTransaction(ctx); err != nil {
		return err
	}
	outcome, err := c.link.script(ctx, "COMMIT")
	if err == nil && outcome.tag != "COMMIT" {
		return dialect.Errorf(dialect.Transient, "the transaction was rolled back because of an earlier error")
	}
	return err
}

func (c *conn) Attempt(ctx context.Context, work func() error) error {
	return c.savepoints.Attempt(ctx, func(ctx context.Context, sql string) error {
		err := c.run(ctx, sql)
		if err != nil && c.link != nil && c.link.status == working {
			// Work that could not be undone must never be committed.
			_ = c.link.abandon(err)
		}
		return err
	}, work)
}

func (c *conn) Retire() { c.link.altered = true }

func (c *conn) Release() {
	if c.link == nil {
		return
	}
	if c.rows != nil {
		_ = c.rows.Close()
	}
	if c.link.status != idle {
		ctx, cancel := context.WithTimeout(context.Background(), partingTimeout)
		_ = c.link.run(ctx, "ROLLBACK")
		cancel()
	}
	// One user's settings must not reach the next.
	spent := c.link.broken != nil || c.link.status != idle || c.link.altered
	c.link = nil
	c.lease.End(spent)
}
