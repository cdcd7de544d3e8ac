package rules

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func fine(kind record.Kind, scale int, zones schema.Zones) schema.Type {
	t := schema.Type{Kind: kind, Scale: scale, Zones: zones, Min: datetime.Min, Max: datetime.Max}
	t.Special = schema.Moments(t)
	return t
}

// Each value is fitted first. What the column refuses is then given to the rules.
func TestFineClocksZonesAndEmptyValues(t *testing.T) {
	var (
		instant  = schema.Type{Kind: record.Instant, Scale: 6}
		offsets  = fine(record.Instant, 7, schema.Offsets)
		regions  = fine(record.Instant, 9, schema.Regions)
		sevenths = fine(record.Timestamp, 7, schema.NoZones)
		minutes  = schema.Type{Kind: record.Timestamp, Min: datetime.Min, Max: datetime.Max, Steps: func(micros int64) (int64, int64) {
			below := micros - micros%(60*value.Second)
			return below, below + 60*value.Second
		}}
		national = schema.Type{Kind: record.String, Length: 3, UTF16: true}
		varchar2 = schema.Type{Kind: record.String, Length: 3, NoEmpty: true}
		raw      = schema.Type{Kind: record.Bytes, Length: 3, NoEmpty: true}
	)
	const nepal, lisbon = "text 2021-04-05 06:07:08+05:45[+05:45]", "text 2021-04-05 06:07:08.123456789+01:00[Europe/Lisbon]"
	for _, c := range []struct {
		to                 schema.Type
		rules, given, want string
	}{
		{offsets, "", nepal, nepal},
		{regions, "time-zone=utc seconds=round", lisbon, lisbon},
		{offsets, "", "text 2021-04-05 06:07:08+05:45", "instant 2021-04-05 00:22:08+00:00"},
		{offsets, "", "text 2021-04-05T06:07:08.12345670", "text 2021-04-05 06:07:08.1234567+00:00"},
		{offsets, "", "text 9999-12-31 23:30:00-01:00[-01:00]", "refused: the range is"},
		{instant, "", nepal, "refused: its time zone would be lost"},
		{instant, "time-zone=offset", nepal, "refused: its time zone would be lost"},
		{instant, "time-zone=utc", nepal, "instant 2021-04-05 00:22:08+00:00"},
		{micros, "time-zone=utc", nepal, "timestamp 2021-04-05 00:22:08"},
		{instant, "seconds=round", lisbon, "refused: its time zone would be lost"},
		{instant, "time-zone=utc seconds=round", lisbon, "instant 2021-04-05 05:07:08.123457+00:00"},
		{offsets, "seconds=round", lisbon, "refused: the name of its time zone"},
		{offsets, "time-zone=offset seconds=round", lisbon, "text 2021-04-05 06:07:08.1234568+01:00[+01:00]"},
		{micros, "", "text 2021-04-05 06:07:08.1234561", "refused: rounded to 6"},
		{sevenths, "", "text 2021-04-05 06:07:08.12345678", "refused: rounded to 7"},
		{sevenths, "seconds=truncate", "text 2021-04-05 06:07:08.12345678", "text 2021-04-05 06:07:08.1234567"},
		{sevenths, "seconds=round", "text 2021-04-05 06:07:08.99999996", "timestamp 2021-04-05 06:07:09"},
		{sevenths, "seconds=round", "text 9999-12-31 23:59:59.99999996", "text 9999-12-31 23:59:59.9999999"},
		{fine(record.Time, 7, schema.NoZones), "seconds=round", "text 23:59:59.99999996", "text 23:59:59.9999999"},
		{minutes, "", "timestamp 2021-04-05 06:07:00", "timestamp 2021-04-05 06:07:00"},
		{minutes, "", "timestamp 2021-04-05 06:07:30", "refused: a step"},
		{minutes, "seconds=round", "timestamp 2021-04-05 06:07:30", "timestamp 2021-04-05 06:08:00"},
		{minutes, "seconds=round", "timestamp 2021-04-05 06:07:29.9", "timestamp 2021-04-05 06:07:00"},
		{minutes, "seconds=truncate", "timestamp 2021-04-05 06:07:59", "timestamp 2021-04-05 06:07:00"},
		{minutes, "infinity=clamp", "text infinity", "timestamp 9999-12-31 23:59:00"},
		{national, "", "text 中😀", "text 中😀"},
		{national, "", "text ab😀", "refused: 4 units of UTF-16"},
		{national, "long-text=truncate", "text ab😀", "text ab"},
		{varchar2, "", "text ", "refused: would make NULL"},
		{raw, "", "bytes ", "refused: would make NULL"},
		{varchar2, "empty=null", "text ", "null"},
		{varchar2, "empty=space", "text ", "text  "},
		{national, "empty=null", "text ", "text "},
	} {
		column, v := schema.Column{Type: c.to}, valueOf(t, c.given)
		err := schema.NewFitter(column).Fit(&v)
		if err != nil && len(NewMender(rulesOf(t, c.rules), column).Mend(&v)) > 0 {
			err = nil
		}
		if why, refused := strings.CutPrefix(c.want, "refused: "); refused && (err == nil || !strings.Contains(err.Error(), why)) ||
			!refused && (err != nil || show(v) != c.want) {
			t.Errorf("%s with %q gives %s and %v, want %s", c.given, c.rules, show(v), err, c.want)
		}
	}
}

func TestEmptyLiftsNotNullOnlyWhereEmptyIsNull(t *testing.T) {
	rule, text := rulesOf(t, "empty=null")[0], schema.Column{Type: schema.Type{Kind: record.String}}
	oracle := schema.Server{EmptyIsNull: true}
	if !rule.MayNull(text, oracle) || rule.MayNull(text, schema.Server{}) || rule.MayNull(schema.Column{Type: small}, oracle) {
		t.Error("the rule lifts NOT NULL from the wrong columns")
	}
}
