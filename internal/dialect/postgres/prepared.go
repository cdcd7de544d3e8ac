package postgres

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// usesPerPlan lets the plan of a prepared query follow a catalogue that grows.
const usesPerPlan = 256

// prepared is a named statement of a session.
type prepared struct {
	name string
	// uses is how often it may still be run before it is parsed again.
	uses int
}

// ask is script for the few queries of the catalogue that are made for every
// table, and that cost more to plan than to run.
func (l *link) ask(ctx context.Context, sql string, args ...string) (answer, error) {
	return l.askAfter(ctx, "", sql, args...)
}

// askAfter runs a statement, if one is given, first and in the same round trip.
func (l *link) askAfter(ctx context.Context, first, sql string, args ...string) (answer, error) {
	var a answer
	if err := checkSQL(first + strings.Join(args, "")); err != nil {
		return a, err
	}
	statement := l.prepared[sql]
	if statement == nil {
		statement = &prepared{name: "levada_" + strconv.Itoa(len(l.prepared))}
		l.prepared[sql] = statement
	}
	var messages []pgproto3.FrontendMessage
	if first != "" {
		messages = append(messages, &pgproto3.Parse{Query: first}, &pgproto3.Bind{}, &pgproto3.Execute{})
	}
	if statement.uses == 0 {
		statement.uses = usesPerPlan
		messages = append(messages, &pgproto3.Close{ObjectType: 'S', Name: statement.name}, &pgproto3.Parse{Name: statement.name, Query: sql})
	}
	bind := &pgproto3.Bind{PreparedStatement: statement.name}
	for _, arg := range args {
		bind.Parameters = append(bind.Parameters, []byte(arg))
	}
	err := l.exchange(ctx, a.visit, append(messages, bind, &pgproto3.Execute{}, &pgproto3.Sync{})...)
	if statement.uses--; err != nil {
		statement.uses = 0
	}
	return a, err
}
