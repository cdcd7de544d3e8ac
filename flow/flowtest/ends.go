package flowtest

import (
	"context"
	"io"
	"maps"

	"github.com/levada-flow/levada/flow"
)

// feeder is the source of the enqueued files.
type feeder struct {
	files []File
}

func (f *feeder) Trigger(_ context.Context, session *flow.Session) error {
	for _, input := range f.files {
		file := session.Create(nil)
		for name, value := range input.Attributes {
			file.Set(name, value)
		}
		content := session.Write(file)
		if _, err := content.Write(input.Content); err != nil {
			return err
		}
		if err := content.Close(); err != nil {
			return err
		}
		session.Transfer(file, "success")
	}
	session.OnCommit(func() { f.files = nil })
	return nil
}

// collector keeps what it is sent.
type collector struct {
	files []File
}

func (c *collector) Trigger(_ context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		content, err := io.ReadAll(session.Read(file))
		if err != nil {
			return err
		}
		output := File{maps.Collect(file.Attributes()), content}
		session.OnCommit(func() { c.files = append(c.files, output) })
		session.Remove(file)
	}
	return nil
}
