package definition

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/text/units"
)

// field declares one key of the format, for both the decoder and the JSON Schema.
type field struct {
	key, description string
	form
}

// form reads a value into the variable that it was made for.
type form struct {
	schema object
	read   func(*decoder, place)
}

// ignored is text for people, in which #{ means nothing.
var ignored = form{scalarSchema, func(d *decoder, at place) { d.is(at, scalarNode) }}

func text(into *string) form {
	return form{scalarSchema, func(d *decoder, at place) { *into, _ = d.text(at) }}
}

// secretText may use a secret parameter, or be encrypted.
func secretText(into *string) form {
	return form{scalarSchema, func(d *decoder, at place) {
		if d.hide(at.node); d.is(at, scalarNode) {
			*into, _ = d.reveal(at, secretUse)
		}
	}}
}

func point(into **flow.Position) form {
	const farthest = 1e7
	var p flow.Position
	coordinate := func(into *float64) form {
		return parsed(typed("number", `-?[0-9]+(\.[0-9]+)?`), into, func(source string) (float64, error) {
			if number, err := strconv.ParseFloat(source, 64); err == nil && math.Abs(number) <= farthest {
				return number, nil
			}
			return 0, errors.New("must be a number of pixels, such as 400 or -12.5")
		})
	}
	both := group(field{"x", "To the right.", coordinate(&p.X)}, field{"y", "Downwards.", coordinate(&p.Y)})
	return form{both.schema, func(d *decoder, at place) {
		if both.read(d, at); at.kind == mappingNode {
			*into = &p
		}
	}}
}

// choice leaves the checking to flow.Validate.
func choice(into *string, choices ...string) form {
	return form{choiceSchema(choices, nil), text(into).read}
}

func names(into *[]string) form {
	return form{listSchema, func(d *decoder, at place) {
		for _, item := range d.items(at) {
			name, _ := d.text(item)
			*into = append(*into, name)
		}
	}}
}

func group(fields ...field) form {
	return form{fieldsSchema(fields), func(d *decoder, at place) { d.readFields(at, fields) }}
}

func parsed[T any](schema object, into *T, parse func(string) (T, error)) form {
	return form{schema, func(d *decoder, at place) {
		source, ok := d.text(at)
		if !ok || source == "" {
			return
		}
		if value, err := parse(source); err != nil {
			d.fail(at, "%s %v", spelling.Quote(source), err)
		} else {
			*into = value
		}
	}}
}

func boolean(into *bool) form {
	return parsed(booleanSchema, into, func(source string) (bool, error) {
		if !strings.EqualFold(source, "true") && !strings.EqualFold(source, "false") {
			return false, errors.New("must be true or false")
		}
		return strings.EqualFold(source, "true"), nil
	})
}

// In a flow.Definition zero means the default, so a zero that was written down
// becomes one of these, or is refused.
const (
	refused = math.MinInt32
	least   = 1
	noLimit = -1
	never   = 0
)

func number[T int | int64 | time.Duration, N int64 | time.Duration](schema object, into *T, zero T, parse func(string) (N, error)) form {
	return parsed(schema, into, func(source string) (T, error) {
		value, err := parse(source)
		switch {
		case err != nil || value != 0:
			return T(value), err
		case zero == refused:
			return 0, errors.New("must be more than zero; leave it out for the default")
		}
		return zero, nil
	})
}

func count[T int | int64](into *T, zero T) form {
	return number(integerSchema, into, zero, units.Count)
}

func size(into *int64, zero int64) form { return number(sizeSchema, into, zero, units.Size) }

func duration(into *time.Duration, zero time.Duration) form {
	return number(durationSchema, into, zero, units.Duration)
}
