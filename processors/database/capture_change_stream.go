package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// migrationStream is that of a migration, which has established it.
type migrationStream struct{ *migrationService }

func (m migrationStream) resume(*flow.Session) (stream dialect.Stream, at migration.Progress, reserve int64, err error) {
	if err := m.check(); err != nil || !m.Settings.Follow || m.Group().Ended() {
		return stream, at, 0, err
	}
	stream, at, reserve = m.Group().Capture()
	return stream, at, reserve, nil
}

func (m migrationStream) advance(session *flow.Session, at migration.Progress) bool {
	if _, was, _ := m.Group().Capture(); at != was {
		m.Group().Captured(session, at)
	}
	return true
}

func (m migrationStream) explain(ctx context.Context, err error) error {
	return m.Group().HaltCapture(ctx, err)
}

// The keys of the state of a capture by itself.
const streamKey, positionKey, batchKey = "stream", "position", "batch"

// ownStream is that of a capture by itself.
type ownStream struct {
	config flow.Config
	source *service
	stream dialect.Stream
	// goal is where the log ended at the start, which ends the first firing.
	goal string
}

func (o *ownStream) establish(ctx context.Context, session *flow.Session) error {
	state, log := session.State(), o.source.log()
	name := cmp.Or(o.config.Text("stream"), state[streamKey], "levada_"+delivery.Digest(o.config.RunID(), o.config.Name())[:20])
	if was := state[streamKey]; was != "" && was != name {
		return flow.Fatal(fmt.Errorf("its position is of the stream %s; put that name back, or begin anew with levada state reset %s", was, o.config.Name()))
	}
	settings, err := followSettings(o.config, captureOptions())
	if err != nil {
		return err
	}
	tables, err := plan.MakeExport(ctx, settings, o.source.Database)
	if err != nil {
		return err
	}
	stream, keys := migration.StreamOf(name, tables)
	if err := migration.CheckLog(ctx, log, stream, keys); err != nil {
		return err
	}
	position := state[positionKey]
	if from := o.config.Text("from_position"); position == "" && from != "" {
		position, err = log.Adopt(ctx, stream, from)
	} else {
		position, err = log.Establish(ctx, stream, position)
	}
	if err != nil {
		return err
	}
	session.SetState(streamKey, name)
	session.SetState(positionKey, position)
	o.stream = stream
	o.goal, err = log.Head(ctx)
	return err
}

func (o *ownStream) resume(session *flow.Session) (stream dialect.Stream, at migration.Progress, reserve int64, err error) {
	state := session.State()
	if o.stream.Name == "" || state[positionKey] == "" {
		return stream, at, 0, flow.Fatal(errors.New("its state was changed while it ran; run the flow again"))
	}
	at.Position = state[positionKey]
	if at.Batch, err = strconv.ParseInt(cmp.Or(state[batchKey], "0"), 10, 64); err != nil {
		err = flow.Fatal(fmt.Errorf("its state has %q as the number of its last batch; import a whole number", state[batchKey]))
	}
	return o.stream, at, 0, err
}

func (o *ownStream) advance(session *flow.Session, at migration.Progress) bool {
	if at.Position != session.State()[positionKey] {
		session.SetState(positionKey, at.Position)
		session.SetState(batchKey, strconv.FormatInt(at.Batch, 10))
	}
	return !o.source.log().Reached(at.Position, o.goal)
}

func (o *ownStream) explain(_ context.Context, err error) error {
	if errors.Is(err, dialect.ErrPurged) {
		return flow.Fatal(fmt.Errorf("%s; %w, so copy the tables again, and begin anew with levada state reset %s", err.Error(), migration.ErrLost, o.config.Name()))
	}
	return err
}
