package ui

import (
	"math"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
)

const (
	// Rows are counted a chunk at a time, so a rate is that of several seconds.
	rateSeconds  = 5
	sparkSeconds = 40
	// A processor whose tasks are too short to be seen counts as running for this long.
	afterglow = 1500 * time.Millisecond
	// pressureLapse is how long a queue may stay under its limit and still press.
	pressureLapse = 2500 * time.Millisecond
	loadMemory    = 3 * time.Second
)

// Rates are a processor's, per second.
type Rates struct {
	RowsPerSecond      float64 `json:"rows_per_second"`
	BytesPerSecond     float64 `json:"bytes_per_second"`
	FlowFilesPerSecond float64 `json:"flowfiles_per_second"`
	// History has a rate for each recent second, oldest first: of rows if the
	// processor counts any, else of bytes, else of flowfiles.
	History []float64 `json:"history"`
}

// meter turns readings, taken at any pace, into rates.
type meter struct {
	began, previous, now time.Time
	gauges               map[string]*gauge
	pressures            map[string]pressure
	arrivals             map[string]arrival
	// reported counts the chunks that workers have done.
	reported tally
}

type totals struct{ rows, bytes, flowfiles int64 }

type gauge struct {
	// seconds has the totals as each recent second began. The last is number second.
	seconds []totals
	second  int64
	latest  totals
	movedAt time.Time
	load    float64
	in, out tally
}

type arrival struct {
	count int64
	at    time.Time
}

type pressure struct{ since, seen time.Time }

func (m *meter) advance(now time.Time) {
	if m.gauges == nil {
		*m = meter{began: now, now: now, gauges: map[string]*gauge{}, pressures: map[string]pressure{}, arrivals: map[string]arrival{}}
	}
	m.previous, m.now = m.now, now
}

// measure fills in the rates, and reports whether the processor has just done something.
func (m *meter) measure(p *Processor, now time.Time) (moving bool) {
	age := now.Sub(m.began)
	second := int64(age / time.Second)
	g := m.gauges[p.Name]
	if g == nil {
		g = &gauge{seconds: make([]totals, sparkSeconds+rateSeconds), second: second}
		m.gauges[p.Name] = g
	}
	for range min(second-g.second, int64(len(g.seconds))) {
		g.seconds = append(g.seconds[1:], g.latest)
	}
	reading := totals{p.Rows, p.Bytes + p.Writing, max(p.In, p.Out)}
	if g.second = second; reading != g.latest {
		g.latest, g.movedAt = reading, now
	}
	g.in.read(p.In, now)
	g.out.read(p.Out, now)
	weight := min(float64(now.Sub(m.previous))/float64(loadMemory), 1)
	// One long task can set the pace too.
	load := 0.8*float64(min(p.Tasks, 1)) + 0.2*float64(p.Tasks)/float64(p.Concurrency)
	if p.help.saturated {
		load = max(load, 0.8)
	}
	g.load += (load - g.load) * weight
	p.load = g.load

	from := g.seconds[len(g.seconds)-1-rateSeconds]
	span := max(min(age, rateSeconds*time.Second+age%time.Second).Seconds(), 1)
	p.RowsPerSecond, p.BytesPerSecond = rate(reading.rows-from.rows, span), rate(reading.bytes-from.bytes, span)
	p.FlowFilesPerSecond, p.History = rate(reading.flowfiles-from.flowfiles, span), g.history()
	return now.Sub(g.movedAt) < afterglow
}

// rate is never negative, though a rollback takes bytes back.
func rate(amount int64, seconds float64) float64 {
	return math.Round(float64(max(amount, 0))/seconds*10) / 10
}

func (g *gauge) history() []float64 {
	const smoothing = 2
	pick := func(t totals) int64 {
		switch {
		case g.latest.rows > 0:
			return t.rows
		case g.latest.bytes > 0:
			return t.bytes
		}
		return t.flowfiles
	}
	history := make([]float64, sparkSeconds)
	for i := range history {
		at := len(g.seconds) - sparkSeconds + i
		history[i] = rate(pick(g.seconds[at])-pick(g.seconds[at-smoothing]), smoothing)
	}
	return history
}

func (m *meter) flowing(q control.QueueStatus, now time.Time) bool {
	if q.Arrived != m.arrivals[q.Name].count {
		m.arrivals[q.Name] = arrival{q.Arrived, now}
	}
	return q.Arrived > 0 && now.Sub(m.arrivals[q.Name].at) < afterglow
}

// pressed smooths over the moment between one flowfile leaving a full queue and the next coming.
func (m *meter) pressed(q control.QueueStatus, now time.Time) bool {
	share := func(value, limit int64) float64 {
		if limit <= 0 {
			return 0
		}
		return float64(value) / float64(limit)
	}
	fill := max(share(q.Count, q.MaxCount), share(q.Bytes, q.MaxBytes))
	p, was := m.pressures[q.Name]
	switch {
	case fill >= 1 && was:
		m.pressures[q.Name] = pressure{p.since, now}
	case fill >= 1:
		m.pressures[q.Name] = pressure{now, now}
	case q.Count == 0 || max(fill, share(q.Count+1, q.MaxCount)) < 0.75 || now.Sub(p.seen) > pressureLapse:
		delete(m.pressures, q.Name)
		return false
	}
	return true
}
