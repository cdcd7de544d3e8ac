// Package recordio is what processors know of the services that read and write records.
//
// Every error of a reader or a writer may be taken for bad data: a fault of the
// repository rolls the session back whatever the processor makes of it.
package recordio

import (
	"io"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// What the services provide.
const (
	ReaderType = "RecordReader"
	WriterType = "RecordWriter"
)

// ReaderService reads one format. It is safe for concurrent use.
type ReaderService interface {
	io.Closer
	// Open starts on a flowfile's content. Opening the same flowfile again gives
	// the same schema, and is quick.
	Open(file *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error)
}

// WriterService writes one format. It is safe for concurrent use.
type WriterService interface {
	io.Closer
	// Create starts a file of such rows. Expressions see the flowfile, and it gets
	// mime.type and any other attribute of the format.
	Create(file *flow.FlowFile, out io.Writer, schema *record.Schema) (record.Writer, error)
}

// ReaderProperty is how a processor names its reader, with further spellings of NiFi's.
func ReaderProperty(aliases ...string) flow.Property {
	return flow.Property{
		Name: "record_reader", Type: flow.Service, ServiceType: ReaderType, Required: true,
		Aliases: slices.Concat([]string{"Record Reader"}, aliases), Description: "The service that reads the content.",
	}
}

// WriterProperty is how a processor names its writer, with further spellings of NiFi's.
func WriterProperty(aliases ...string) flow.Property {
	return flow.Property{
		Name: "record_writer", Type: flow.Service, ServiceType: WriterType, Required: true,
		Aliases: slices.Concat([]string{"Record Writer"}, aliases), Description: "The service that writes the result.",
	}
}

// ReaderOf returns the service that record_reader names, or nil.
func ReaderOf(config flow.Config) ReaderService {
	service, _ := config.Service("record_reader").(ReaderService)
	return service
}

// WriterOf returns the service that record_writer names, or nil.
func WriterOf(config flow.Config) WriterService {
	service, _ := config.Service("record_writer").(WriterService)
	return service
}
