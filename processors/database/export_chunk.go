package database

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, exportChunkSpec) }

const exportError = "export.error"

var exportChunkSpec = flow.ProcessorSpec{
	Type:        "ExportChunk",
	Summary:     "Writes a chunk of an export as one object in its table's directory.",
	Description: "It gives the columns their names in the export and applies its rules. A replay writes the same object again.",
	Example:     "migration: migration\nrecord_reader: avro\nrecord_writer: parquet_out",
	Properties:  []flow.Property{migrationProperty, recordio.ReaderProperty(), recordio.WriterProperty()},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The chunk, for WriteManifest, once its object is durable."},
		{Name: "failure", Role: flow.Failure, Description: "A chunk with a value that the format cannot hold. Hold it."},
	},
	Attributes: []flow.Attribute{
		{Name: migration.ReceiptAttribute, Description: "The object's key, rows, bytes and checksum, as JSON."},
		{Name: migration.TextColumnsAttribute, Description: "Seen only by the writer: the columns that `type` makes text."},
		{Name: migration.SetAsideAttribute, Description: "On failure, the chunk's rows."},
		{Name: exportError, Description: "On failure, the first row that cannot be written, and why."},
	},
	New: func(config flow.Config) (flow.Processor, error) {
		service, err := exportOf(config)
		return &exportChunk{service, recordio.ReaderOf(config), recordio.WriterOf(config)}, err
	},
}

func exportOf(config flow.Config) (*migrationService, error) {
	service, err := migrationOf(config)
	if err == nil && !service.Exports() {
		err = fmt.Errorf("the service %s has a database as its target, and this processor is for one with a bucket", service.config.Name())
	}
	return service, err
}

type exportChunk struct {
	migration *migrationService
	reader    recordio.ReaderService
	writer    recordio.WriterService
}

func (e *exportChunk) Trigger(ctx context.Context, session *flow.Session) error {
	if ready, err := e.migration.ready(session); !ready {
		return err
	}
	started := time.Now()
	for file := session.Get(); file != nil; file = session.Get() {
		if err := e.export(ctx, session, file); err != nil || time.Since(started) > trigger.Time {
			return stopUnlessTransient(err)
		}
	}
	return nil
}

// export encodes the whole object before it sends any, so that bad data is never taken for a fault of the bucket.
func (e *exportChunk) export(ctx context.Context, session *flow.Session, file *flow.FlowFile) error {
	chunk, err := e.migration.NewChunk(file, file.DeliveryKey())
	if err != nil {
		return flow.Fatal(err)
	}
	object := session.Create(file)
	defer session.Remove(object)
	if err := e.encode(session, file, object, chunk); err != nil {
		if words, paged := file.Attribute(rangeAttribute); paged {
			err = fmt.Errorf("chunk (%.200s): %w", words, err)
		}
		file.Set(exportError, fmt.Sprintf("%.4000s", err))
		file.Set(migration.SetAsideAttribute, e.migration.SetAside(session, file))
		session.Transfer(file, "failure")
		return nil
	}
	content := session.Read(object)
	defer content.Close()
	mime, _ := object.Attribute("mime.type")
	if err := e.migration.Bucket.Put(ctx, chunk.Key, content, bucket.Upload{ContentType: mime}); err != nil {
		return err
	}
	file.Unset(exportError)
	file.Set(migration.ReceiptAttribute, chunk.Receipt())
	file.Note(e.migration.Bucket.URL(chunk.Key))
	session.Count(chunk.Rows)
	session.Transfer(file, "success")
	return nil
}

func (e *exportChunk) encode(session *flow.Session, file, object *flow.FlowFile, chunk *migration.Chunk) error {
	rows, err := recordio.Read(e.reader, session, file)
	if err != nil {
		return err
	}
	defer rows.Close()
	object.Set(migration.TextColumnsAttribute, chunk.TextColumns())
	content, digest := session.Write(object), sha256.New()
	err = chunk.Copy(rows, func(schema *record.Schema) (record.Writer, error) {
		return e.writer.Create(object, io.MultiWriter(content, digest), schema)
	})
	if err != nil {
		return err
	}
	err = content.Close()
	chunk.Bytes, chunk.SHA256 = object.Size(), hex.EncodeToString(digest.Sum(nil))
	return err
}
