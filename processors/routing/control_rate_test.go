package routing

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/flowtest"
)

func TestTheRateGateKeepsItsRate(t *testing.T) {
	start := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		limits, each rateAmount
		// arrivals and want are in seconds, with a period of 100.
		arrivals, want []int
	}{
		"bursts":                       {rateAmount{0, 2}, rateAmount{5, 1}, []int{0, 0, 0, 0, 0}, []int{0, 0, 100, 100, 200}},
		"no burst across two periods":  {rateAmount{0, 3}, rateAmount{5, 1}, []int{0, 99, 99, 99, 99}, []int{0, 99, 99, 100, 200}},
		"a trickle never waits":        {rateAmount{0, 2}, rateAmount{5, 1}, []int{0, 60, 120, 180, 240}, []int{0, 60, 120, 180, 240}},
		"a large flowfile is paid for": {rateAmount{10, 0}, rateAmount{35, 1}, []int{0, 0, 0}, []int{0, 350, 700}},
		"bytes bind first":             {rateAmount{10, 9}, rateAmount{5, 1}, []int{0, 0, 0}, []int{0, 0, 100}},
		"flowfiles bind first":         {rateAmount{99, 1}, rateAmount{5, 1}, []int{0, 0}, []int{0, 100}},
	} {
		gate, now := newRateGate(c.limits, 100*time.Second), start
		var got []int
		for i, arrival := range c.arrivals {
			if at := start.Add(time.Duration(arrival) * time.Second); at.After(now) {
				now = at
			}
			if until := gate.pass("", strconv.Itoa(i), c.each, now); !until.IsZero() {
				if now = until; !gate.pass("", strconv.Itoa(i), c.each, now).IsZero() {
					t.Errorf("%s: flowfile %d was woken for nothing", name, i)
				}
			}
			got = append(got, int(now.Sub(start).Seconds()))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: passed at %v, want %v", name, got, c.want)
		}
	}
}

func TestTheRateGateForgetsGroups(t *testing.T) {
	gate, now, one := newRateGate(rateAmount{0, 1}, time.Minute), time.Unix(1e9, 0), rateAmount{0, 1}
	for i := range maxRateGroups {
		gate.pass(strconv.Itoa(i), "", one, now)
	}
	until := gate.pass("one more", "", one, now)
	if until.Sub(now) != time.Minute || !gate.pass("one more", "", one, until).IsZero() || len(gate.groups) != 1 {
		t.Errorf("it waited %v, and %d groups are left", until.Sub(now), len(gate.groups))
	}
}

func TestALatecomerDoesNotOvertake(t *testing.T) {
	gate, now, one := newRateGate(rateAmount{0, 1}, time.Minute), time.Unix(1e9, 0), rateAmount{0, 1}
	gate.pass("", "a", one, now)
	now = gate.pass("", "b", one, now)
	if gate.pass("", "c", one, now).IsZero() || !gate.pass("", "b", one, now).IsZero() {
		t.Error("c went before b")
	}
}

func contentsOfRated(files []flowtest.File) (contents []string) {
	for _, file := range files {
		contents = append(contents, string(file.Content))
	}
	return contents
}

func TestControlRateHoldsInOrder(t *testing.T) {
	r := flowtest.New(t, controlRateSpec, texts{"Rate Control Criteria": "flowfile count", "Maximum Rate": "2000", "Time Duration": "100 ms"})
	var want []string
	for i := range 6500 { // more than a queue keeps postponed
		want = append(want, strconv.Itoa(i))
		r.Enqueue([]byte(want[i]), nil)
	}
	started := time.Now()
	r.Run()
	if took := time.Since(started); took < 300*time.Millisecond || !slices.Equal(contentsOfRated(r.Output("success")), want) {
		t.Errorf("%d passed in %v, or out of order", len(r.Output("success")), took)
	}
}

func TestControlRateByGroup(t *testing.T) {
	for strategy, c := range map[string]struct{ period, passed string }{
		"Hold FlowFile": {"200 ms", "a1 b1 b2 a2"}, "Route to 'rate exceeded'": {"1 hour", "a1 b1 b2"},
	} {
		r := flowtest.New(t, controlRateSpec, texts{
			"rate_control_criteria": "attribute value", "rate_controlled_attribute": "rows", "maximum_rate": "10",
			"time_duration": c.period, "grouping_attribute": "table", "rate_exceeded_strategy": strategy,
		})
		for _, file := range [][2]string{{"a1", "10"}, {"a2", "1"}, {"b1", "0"}, {"b2", "5"}, {"b3", "-1"}} {
			r.Enqueue([]byte(file[0]), texts{"table": file[0][:1], "rows": file[1]})
		}
		r.Run()
		if got := strings.Join(contentsOfRated(r.Output("success")), " "); got != c.passed {
			t.Errorf("%s: passed %s", strategy, got)
		}
		if failed := r.Output("failure"); len(failed) != 1 || !strings.Contains(failed[0].Attributes[controlRateError], `"-1"`) {
			t.Errorf("%s: failed %v", strategy, failed)
		}
		if c.period == "1 hour" && !slices.Equal(contentsOfRated(r.Output("rate_exceeded")), []string{"a2"}) {
			t.Errorf("exceeded %v", r.Output("rate_exceeded"))
		}
	}
}

func TestControlRateRefusesSettings(t *testing.T) {
	for want, properties := range map[string]texts{
		"needs maximum_rate":              {},
		`"fast"`:                          {"maximum_rate": "fast"},
		`"1 MB"`:                          {"maximum_rate": "1 MB", "rate_control_criteria": "flowfile_count"},
		"nothing would ever pass":         {"maximum_rate": "0B"},
		"needs rate_controlled_attribute": {"maximum_rate": "1", "rate_control_criteria": "attribute_value"},
		"needs maximum_flowfile_rate":     {"maximum_data_rate": "1 MB", "rate_control_criteria": "data rate or flowfile count"},
	} {
		if err := flowtest.New(t, controlRateSpec, properties).TryRun(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", properties, err)
		}
	}
}
