package database

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

const argumentPrefix = "sql.args."

var argumentName = regexp.MustCompile(`^sql\.args\.([1-9][0-9]{0,4})\.(type|value|format)$`)

// jdbcTypes are the types of parameter, by NiFi's number or by name.
var jdbcTypes = []struct {
	number, name string
	kind         record.Kind
}{
	{"-7", "bit", record.Bool}, {"16", "boolean", record.Bool},
	{"-6", "tinyint", record.Int}, {"5", "smallint", record.Int}, {"4", "integer", record.Int}, {"-5", "bigint", record.Int},
	{"7", "real", record.Float32}, {"6", "float", record.Float64}, {"8", "double", record.Float64},
	{"2", "numeric", record.Decimal}, {"3", "decimal", record.Decimal},
	{"1", "char", record.String}, {"12", "varchar", record.String}, {"-1", "longvarchar", record.String},
	{"-15", "nchar", record.String}, {"-9", "nvarchar", record.String}, {"-16", "longnvarchar", record.String},
	{"2005", "clob", record.String}, {"2011", "nclob", record.String}, {"1111", "other", record.String},
	{"-2", "binary", record.Bytes}, {"-3", "varbinary", record.Bytes}, {"-4", "longvarbinary", record.Bytes},
	{"2004", "blob", record.Bytes},
	{"91", "date", record.Date}, {"92", "time", record.Time}, {"93", "timestamp", record.Timestamp},
	{"2014", "timestamp_with_timezone", record.Instant},
}

// arguments reads a statement's parameters from the dynamic properties and from
// the input's attributes, which win.
func arguments(config flow.Config, input *flow.FlowFile) ([]record.Value, error) {
	settings := map[string]string{}
	maps.Copy(settings, config.Dynamic())
	if input != nil {
		maps.Insert(settings, input.Attributes())
	}
	count := 0
	for name := range settings {
		if match := argumentName.FindStringSubmatch(name); match != nil {
			n, _ := strconv.Atoi(match[1])
			count = max(count, n)
		}
	}
	args := make([]record.Value, count)
	for i := range args {
		name := argumentPrefix + strconv.Itoa(i+1)
		kind, err := argumentKind(settings[name+".type"])
		if err != nil {
			return nil, fmt.Errorf("%s.type: %w", name, err)
		}
		if text, given := settings[name+".value"]; given {
			if args[i], err = parseArgument(kind, text, settings[name+".format"]); err != nil {
				return nil, fmt.Errorf("%s.value: %w", name, err)
			}
		}
	}
	return args, nil
}

func argumentKind(text string) (record.Kind, error) {
	for _, known := range jdbcTypes {
		if text == known.number || strings.EqualFold(text, known.name) {
			return known.kind, nil
		}
	}
	return 0, fmt.Errorf("%q is not a JDBC type; give a number or a name, such as 12 or varchar", text)
}

func parseArgument(kind record.Kind, text, format string) (record.Value, error) {
	switch kind {
	case record.String:
		return value.Text(text), nil
	case record.Bytes:
		decoded, err := decodeBinary(text, format)
		return record.Value{Kind: kind, Bytes: decoded}, err
	case record.Date, record.Time, record.Timestamp, record.Instant:
		return parseMoment(kind, text, format)
	}
	v, ok := value.Parse(kind, []byte(text))
	if !ok {
		return v, fmt.Errorf("%q is not a valid %s", text, kind)
	}
	return v, nil
}

func decodeBinary(text, format string) ([]byte, error) {
	switch format {
	case "", "ascii":
		return []byte(text), nil
	case "hex":
		return hex.DecodeString(text)
	case "base64":
		return base64.StdEncoding.DecodeString(text)
	}
	return nil, fmt.Errorf("the format of binary data is ascii, hex or base64, not %q", format)
}

// parseMoment reads ISO text, milliseconds since 1970 or a Java pattern. What
// has no zone is in UTC, and so is a timestamp made from what has one.
func parseMoment(kind record.Kind, text, format string) (record.Value, error) {
	var micros int64
	if format == "" || strings.HasPrefix(format, "ISO_") {
		if v, ok := value.Parse(kind, []byte(text)); ok {
			return v, nil
		}
		instant, zoned := value.Parse(record.Instant, []byte(text))
		millis, err := strconv.ParseInt(text, 10, 53)
		switch {
		case zoned:
			micros = instant.Int
		case err == nil && format == "":
			micros = millis * 1000
		default:
			return record.Value{}, fmt.Errorf("%q is not a valid %s; write it in ISO form, or give its format", text, kind)
		}
	} else {
		at, err := parseJavaPattern(format, text)
		if err != nil {
			return record.Value{}, err
		}
		micros = at.UnixMicro()
	}
	days, clock := value.SplitDay(micros)
	switch kind {
	case record.Date:
		return record.Value{Kind: kind, Int: days}, nil
	case record.Time:
		return record.Value{Kind: kind, Int: clock}, nil
	}
	return record.Value{Kind: kind, Int: micros}, nil
}

var (
	javaToken = regexp.MustCompile(`'[^']*'|y+|u+|M+|d+|H+|h+|m+|s+|S+|E+|X+|Z+|[A-Za-z0-9]`)
	// javaLayouts holds Go's layout for each field of a Java pattern.
	javaLayouts = map[string]string{
		"yyyy": "2006", "uuuu": "2006", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2",
		"EEEE": "Monday", "EEE": "Mon", "HH": "15", "H": "15", "hh": "03", "h": "3", "a": "PM",
		"mm": "04", "m": "4", "ss": "05", "s": "5", "SSS": "000", "SSSSSS": "000000",
		"X": "Z07", "XX": "Z0700", "XXX": "Z07:00", "Z": "-0700", "'T'": "T", "'Z'": "Z",
	}
)

func parseJavaPattern(pattern, text string) (time.Time, error) {
	layout, known := javaToken.ReplaceAllStringFunc(pattern, func(token string) string { return javaLayouts[token] }), true
	for _, token := range javaToken.FindAllString(pattern, -1) {
		known = known && javaLayouts[token] != ""
	}
	if pattern == "BASIC_ISO_DATE" {
		layout, known = "20060102", true
	}
	if !known {
		return time.Time{}, fmt.Errorf("the format %q has a field that is not supported; write the value in ISO form", pattern)
	}
	at, err := time.Parse(layout, text)
	if err != nil {
		return at, fmt.Errorf("%q does not have the format %q", text, pattern)
	}
	if at.Nanosecond()%1000 != 0 {
		return at, errors.New("a time may have six fractional digits at most")
	}
	return at, nil
}
