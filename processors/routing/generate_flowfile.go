package routing

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
)

func init() { specs = append(specs, generateSpec) }

var generateSpec = flow.ProcessorSpec{
	Type:    "GenerateFlowFile",
	Summary: "Makes flowfiles with random or given content.",
	Description: "A firing makes `count` flowfiles, a few at a time. It obeys backpressure, and carries on after a restart. " +
		"Expressions are evaluated for each flowfile, and see no attributes.",
	Example: "custom_text: hello\nkind: greeting",
	NiFi: flow.NiFi{
		Types:       []string{"GenerateFlowFile"},
		Differences: []string{"Text is written only as UTF-8.", "Expressions are evaluated for each flowfile, not once for a batch."},
	},
	Input: flow.InputForbidden, Serial: true, Ingests: true,
	Properties: []flow.Property{
		{Name: "count", Aliases: []string{"Batch Size"}, Type: flow.Integer, Default: "1", Description: "How many flowfiles a firing makes."},
		{Name: "file_size", Aliases: []string{"File Size"}, Type: flow.Size, Default: "0B", Description: "The size of random content."},
		{
			Name: "data_format", Aliases: []string{"Data Format"}, Type: flow.Choice, Choices: []string{"text", "binary"}, Default: "text",
			Description: "Whether random content is printable.",
		},
		{
			Name: "unique_flowfiles", Aliases: []string{"Unique FlowFiles"}, Type: flow.Boolean, Default: "false",
			Description: "Gives each flowfile different random content.",
		},
		{
			Name: "custom_text", Aliases: []string{"Custom Text", "generate-ff-custom-text"}, Expression: true,
			Description: "The content, in place of random content.",
		},
		characterSetProperty,
		{Name: "mime_type", Aliases: []string{"Mime Type"}, Description: "The value of the attribute mime.type."},
	},
	Dynamic:       &flow.Property{Name: "*", Expression: true, Description: "An attribute to set."},
	Relationships: []flow.Relationship{{Name: success, Description: "Every flowfile."}},
	Attributes:    []flow.Attribute{{Name: "mime.type", Description: "The value of mime_type, if it is set."}},
	Check: func(config flow.Config) []flow.Finding {
		findings := append(checkAttributeNames(config), checkNoState(config)...)
		if config.IsSet("custom_text") && (config.Text("data_format") != "text" || config.Bool("unique_flowfiles")) {
			findings = append(findings, flow.Finding{Property: "custom_text", Message: "the content is either given or random; remove data_format and unique_flowfiles"})
		}
		return findings
	},
	New: func(config flow.Config) (flow.Processor, error) {
		return &generator{config, config.Int("count")}, nil
	},
}

// madeKey is the state of an unfinished firing: how many flowfiles it has made.
const madeKey = "made"

type generator struct {
	config flow.Config
	count  int64
}

func (g *generator) Trigger(ctx context.Context, session *flow.Session) error {
	var made int64
	if stored := session.State()[madeKey]; stored != "" {
		var err error
		if made, err = strconv.ParseInt(stored, 10, 64); err != nil {
			return flow.Fatal(fmt.Errorf("the state %s=%q is not a number; clear it with levada state reset", madeKey, stored))
		}
	}
	for ; made < g.count; made++ {
		if session.Full() {
			session.SetState(madeKey, strconv.FormatInt(made, 10))
			session.Again()
			return nil
		}
		if err := g.generate(ctx, session); err != nil {
			return err
		}
	}
	session.SetState(madeKey, "")
	return nil
}

func (g *generator) generate(ctx context.Context, session *flow.Session) error {
	config, err := g.config.For(nil)
	if err != nil {
		return flow.Fatal(err)
	}
	file := session.Create(nil)
	if config.IsSet("mime_type") {
		file.Set("mime.type", config.Text("mime_type"))
	}
	for name, value := range config.Dynamic() {
		file.Set(name, value)
	}
	if content := contentOf(ctx, config); content != nil {
		writer := session.Write(file)
		if _, err := io.Copy(writer, content); err != nil {
			return err
		}
		if err := writer.Close(); err != nil {
			return err
		}
	}
	session.Transfer(file, success)
	return nil
}

// contentOf returns nil for no content.
func contentOf(ctx context.Context, config flow.Config) io.Reader {
	switch {
	case config.IsSet("custom_text"):
		return strings.NewReader(config.Text("custom_text"))
	case config.Int("file_size") == 0:
		return nil
	}
	var seed [32]byte
	if config.Bool("unique_flowfiles") {
		id := uuid.New()
		copy(seed[:], id[:])
	}
	return io.LimitReader(noise{ctx, rand.NewChaCha8(seed), config.Text("data_format") == "text"}, config.Int("file_size"))
}

// noise is random bytes until its context ends.
type noise struct {
	ctx       context.Context
	source    *rand.ChaCha8
	printable bool
}

func (n noise) Read(buffer []byte) (int, error) {
	_, _ = n.source.Read(buffer) // It always fills the buffer.
	for i := 0; n.printable && i < len(buffer); i++ {
		buffer[i] = ' ' + buffer[i]%('~'-' '+1)
	}
	return len(buffer), n.ctx.Err()
}
