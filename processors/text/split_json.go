package text

import (
	"context"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/language/jsonquery"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, splitJSONSpec) }

const (
	splitError   = "splitjson.error"
	pathProperty = "jsonpath_expression"
)

var splitJSONSpec = flow.ProcessorSpec{
	Type:    "SplitJson",
	Summary: "Makes a flowfile of each item of a JSON array.",
	Description: "It first checks the whole content, so a bad one gives no splits. Then it emits them as the queue has room, " +
		"and resumes in mid-file after a restart. " + jsonPathNote,
	Example: pathProperty + ": $.orders",
	NiFi:    flow.NiFi{Types: []string{"SplitJson"}, Differences: jsonPathDifferences},
	Properties: append([]flow.Property{{
		Name: pathProperty, Aliases: []string{"JsonPath Expression"}, Required: true,
		Description: "The path of the array, or one with several matches, such as `$.*`.",
	}}, jsonPathProperties...),
	Relationships: []flow.Relationship{
		{Name: "split", Description: "The items, in order. A string loses its quotes."},
		{Name: "original", Description: "The input, with its last split."},
		{Name: failure, Role: flow.Failure, Description: "Content that is not JSON, or has no array at the path."},
	},
	Attributes: []flow.Attribute{
		{Name: "fragment.identifier", Description: "The same for all splits of an input, and for the original."},
		{Name: "fragment.index", Description: "The split's index, from 0."},
		{Name: "fragment.count", Description: "The number of splits; also on the original."},
		{Name: "segment.original.filename", Description: "The input's filename."},
		{Name: splitError, Description: "Why an input went to failure."},
	},
	Check: func(config flow.Config) []flow.Finding {
		if _, err := jsonquery.Compile(config.Text(pathProperty)); err != nil {
			return []flow.Finding{{Property: pathProperty, Message: err.Error()}}
		}
		return nil
	},
	Portable: loan.Always[flow.Config],
	New:      func(config flow.Config) (flow.Processor, error) { return splitJSON{config}, nil },
}

type splitJSON struct{ config flow.Config }

// splitCursor holds the path, so that an input is finished under the one that it began with.
type splitCursor struct {
	Path string         `json:"path"`
	ID   string         `json:"id"`
	Mark jsonquery.Mark `json:"mark"`
}

func (p splitJSON) Trigger(_ context.Context, session *flow.Session) error {
	started := time.Now()
	for input := session.Get(); input != nil; input = session.Get() {
		input.Unset(splitError)
		content := session.Read(input)
		finished, err := p.split(session, input, content)
		_ = content.Close()
		switch {
		case err != nil:
			input.Set(splitError, err.Error())
			session.Transfer(input, failure)
		case !finished:
			session.Keep(input)
			return nil
		default:
			input.SetCursor("")
			session.Transfer(input, "original")
		}
		if time.Since(started) > trigger.Time {
			break
		}
	}
	return nil
}

func (p splitJSON) split(session *flow.Session, input *flow.FlowFile, content io.ReadSeeker) (finished bool, err error) {
	cursor := splitCursor{Path: p.config.Text(pathProperty)}
	if saved := input.Cursor(); saved != "" {
		if err := json.Unmarshal([]byte(saved), &cursor); err != nil {
			return false, err
		}
	}
	items, err := cursor.open(content)
	if err != nil {
		return false, err
	}
	label := func(file *flow.FlowFile) {
		file.Set("fragment.identifier", cursor.ID)
		file.Set("fragment.count", strconv.FormatInt(items.Count, 10))
	}
	filename, _ := input.Attribute("filename")
	for items.Index < items.Count && !session.Full() {
		item, err := items.Next()
		if err != nil {
			return false, err
		}
		split := session.Create(input)
		setContent(session, split, spell(p.config, item))
		label(split)
		split.Set("fragment.index", strconv.FormatInt(items.Index-1, 10))
		split.Set("segment.original.filename", filename)
		session.Transfer(split, "split")
	}
	if items.Index == items.Count {
		label(input)
		return true, nil
	}
	cursor.Mark = items.Mark
	saved, err := json.Marshal(cursor)
	input.SetCursor(string(saved))
	return false, err
}

func (c *splitCursor) open(content io.ReadSeeker) (*jsonquery.Items, error) {
	path, err := jsonquery.Compile(c.Path)
	if err == nil {
		path, content, err = path.Gathered(content)
	}
	if err == nil && c.ID == "" {
		c.ID = uuid.NewString()
		c.Mark, err = path.Survey(content)
	}
	if err != nil {
		return nil, err
	}
	return jsonquery.Resume(content, c.Mark)
}
