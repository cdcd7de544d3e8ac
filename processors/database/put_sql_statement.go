package database

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// userStatement is the SQL of one flowfile.
type userStatement struct {
	// parts has several only for a script that is sent piece by piece.
	parts []string
	args  []record.Value
	// plain says that it only reads or changes rows, and so cannot end a transaction
	// or leave anything in its session.
	plain bool
}

// statement reads a flowfile's SQL. The error is a refusal if the flowfile is to blame.
func (p *putSQL) statement(session *flow.Session, file *flow.FlowFile) (s userStatement, err error) {
	config, err := p.config.For(file)
	if err != nil {
		return s, refusal(err)
	}
	if s.args, err = arguments(config, file); err != nil {
		return s, refusal(err)
	}
	sql, err := statementOf(config, "sql_statement", session, file)
	if err != nil {
		return s, err
	}
	parts := dialect.SplitStatements(sql)
	if err := checkAlone(parts); err != nil {
		return s, refusal(err)
	}
	s.parts = []string{sql}
	// Splitting would alter a `\;` in text.
	if len(parts) > 1 && p.database.Traits().Scripts && len(s.args) == 0 && !strings.Contains(sql, `\;`) {
		if s.parts = parts; slices.ContainsFunc(parts, dialect.ControlsTransaction) {
			return s, refusal(errControlsTransaction)
		}
	}
	s.plain = len(parts) == len(s.parts) && !slices.ContainsFunc(parts, func(part string) bool {
		effect := dialect.EffectOf(part)
		return effect != dialect.ChangesRows && effect != dialect.ChangesNothing
	})
	return s, nil
}

var errControlsTransaction = errors.New("PutSQL begins and ends its transactions itself, so leave out BEGIN, COMMIT and the like; " +
	"to put several flowfiles in one, make them a set of fragments")

// checkAlone refuses a statement that is meant for those of other flowfiles.
func checkAlone(parts []string) error {
	switch {
	case len(parts) != 1:
	case dialect.ControlsTransaction(parts[0]):
		return errControlsTransaction
	case dialect.EffectOf(parts[0]) == dialect.ChangesSession:
		return errors.New("the statement only changes its session, which no other flowfile shares; leave it out")
	}
	return nil
}

func (s userStatement) run(ctx context.Context, conn dialect.Conn) error {
	if !s.plain {
		conn.Retire()
	}
	for _, sql := range s.parts {
		if _, err := conn.Exec(ctx, sql, s.args...); err != nil {
			return err
		}
	}
	return nil
}
