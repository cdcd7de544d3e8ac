package database

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration"
)

func init() { specs = append(specs, writeManifestSpec) }

var writeManifestSpec = flow.ProcessorSpec{
	Type:    "WriteManifest",
	Summary: "Notes each object of an export, and writes the manifest when every table has been checked.",
	Description: "It takes the chunks of ExportChunk, the completions of GenerateTableFetch and the `index` flowfile of ListDatabaseTables. " +
		"Before it writes, it makes sure that the bucket holds those objects and no others.",
	Example:    "migration: migration",
	Serial:     true,
	Properties: []flow.Property{migrationProperty},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "Each flowfile, once it is dealt with."},
		{Name: "failure", Role: flow.Failure, Description: "The `index` flowfile, if the bucket holds other objects. Hold it: the next start discards it and tries again."},
	},
	Attributes: []flow.Attribute{{Name: migrationErrorAttribute, Description: "On failure, what is wrong."}},
	New: func(config flow.Config) (flow.Processor, error) {
		service, err := exportOf(config)
		return &writeManifest{service}, err
	},
}

type writeManifest struct{ migration *migrationService }

// notedAtOnce keeps the counters that change within one commit.
const notedAtOnce = 100

func (w *writeManifest) Trigger(ctx context.Context, session *flow.Session) error {
	if ready, err := w.migration.ready(session); !ready {
		return err
	}
	var files []*flow.FlowFile
	for len(files) < notedAtOnce {
		file := session.Get()
		if file == nil {
			break
		}
		if !migration.AsksForManifest(file) {
			files = append(files, file)
			continue
		}
		if len(files) == 0 {
			return stopUnlessTransient(w.publish(ctx, session, file))
		}
		session.Keep(file)
	}
	noted := make([]migration.Attributed, len(files))
	for i, file := range files {
		noted[i] = file
	}
	if err := w.migration.Enter(session, noted); err != nil {
		return stopUnlessTransient(err)
	}
	for _, file := range files {
		session.Transfer(file, "success")
	}
	return nil
}

func (w *writeManifest) publish(ctx context.Context, session *flow.Session, file *flow.FlowFile) error {
	problems, err := w.migration.Publish(ctx, session, func(write func(io.Writer) error) (io.ReadSeeker, error) {
		content := session.Write(file)
		if err := cmp.Or(write(content), content.Close()); err != nil {
			return nil, err
		}
		return session.Read(file), nil
	})
	switch {
	case err != nil:
		return err
	case len(problems) > 0:
		file.Set(migrationErrorAttribute, fmt.Sprintf("%.4000s", strings.Join(problems, "; ")))
		session.Transfer(file, "failure")
	default:
		session.Transfer(file, "success")
	}
	return nil
}
