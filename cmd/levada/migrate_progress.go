package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/migration"
)

const (
	// paceWindow is long because rows are counted a chunk at a time.
	paceWindow = 30 * time.Second
	mostBars   = 16
	// leastWeight is what even an empty table costs, in bytes of data.
	leastWeight = 64 << 10
)

// gauge is how far one piece of work has come.
type gauge struct {
	name, doing string
	rows        int64
	// done is from 0 to 1, and is 1 only when the work is. It is negative if nothing tells.
	done float64
}

// fraction holds an estimate that proves too low just short of the end.
func fraction(rows, expected int64) float64 {
	if expected <= 0 {
		return -1
	}
	return min(float64(rows)/float64(expected), 0.99)
}

func loadedPart(t *migration.TableReport) float64 {
	if t.Strategy == "upsert" {
		// The estimate is of the whole table, and not of what changed.
		return -1
	}
	return fraction(t.Read, t.EstimatedRows)
}

// isSpooling reports that one query is to read all of the table before any of it is written.
func isSpooling(t migration.TableReport) bool {
	return t.Strategy == "split" && t.Status == migration.Loading && t.Read == 0
}

// pace keeps the recent readings of a gauge.
type pace struct {
	doing    string
	readings []reading
}

type reading struct {
	at   time.Time
	rows int64
	done float64
}

// estimate takes a reading. What it cannot tell yet is zero.
func (p *pace) estimate(g gauge, now time.Time) (rowsPerSecond float64, left time.Duration) {
	if p.doing != g.doing {
		*p = pace{doing: g.doing}
	}
	p.readings = append(p.readings, reading{now, g.rows, g.done})
	for len(p.readings) > 2 && now.Sub(p.readings[1].at) >= paceWindow {
		p.readings = p.readings[1:]
	}
	first := p.readings[0]
	elapsed := now.Sub(first.at)
	if elapsed < time.Second || g.rows <= first.rows {
		return 0, 0
	}
	if gained := g.done - first.done; gained > 0 && first.done >= 0 && g.done < 0.99 {
		const longest = 1000 * time.Hour
		if needed := float64(elapsed) * (1 - g.done) / gained; needed < float64(longest) {
			left = max(time.Duration(needed), time.Second)
		}
	}
	return float64(g.rows-first.rows) / elapsed.Seconds(), left
}

// measure is estimate in words.
func (p *pace) measure(g gauge, now time.Time) (rate, left string) {
	rowsPerSecond, needed := p.estimate(g, now)
	if rowsPerSecond > 0 {
		rate = count(int64(rowsPerSecond)) + "/s"
	}
	if needed >= time.Minute {
		left = span(needed) + " left"
	} else if needed > 0 {
		left = needed.Round(time.Second).String() + " left"
	}
	return rate, left
}

// board turns sights of one target into frames of its display.
type board struct {
	started time.Time
	overall pace
	// tables has the paces of the tables that were last shown.
	tables map[string]*pace
}

func newBoard(started time.Time) *board { return &board{started: started} }

func (b *board) frame(s sight, room screen) []string {
	stage := s.stage()
	head := fmt.Sprintf("%s %s%s", s.at.Sub(b.started).Round(time.Second), s.label(), stage)
	if s.isSteady() {
		return []string{head + ": " + s.steadyFacts()}
	}
	if s.report == nil || s.starting != "" {
		return []string{head}
	}
	overall, active := s.gauges(stage)
	head += ": " + tally(s.report)
	if follow := s.report.Follow; follow != nil {
		head += ", " + size(follow.KeptBytes) + " of log kept"
	}
	rate, left := b.overall.measure(overall, s.at)
	if room == (screen{}) {
		return []string{plainLine(head, overall, rate, left, active, s.waits())}
	}

	// The head, the overall bar, the count of the rest and the reason for waiting take a line each.
	shown := active[:min(len(active), mostBars, max(room.height-4, 0))]
	nameWidth := min(max(room.width/4, 10), 40)
	barWidth := min(room.width-nameWidth-50, 30)
	rows := [][]string{overall.cells(nameWidth, barWidth, rate, left)}
	paces := map[string]*pace{}
	for _, g := range shown {
		paces[g.name] = cmp.Or(b.tables[g.name], &pace{})
		rate, left := paces[g.name].measure(g, s.at)
		rows = append(rows, g.cells(nameWidth, barWidth, rate, cmp.Or(left, g.doing)))
	}
	b.tables = paces
	lines := append([]string{head}, align("llrrrl", rows)...)
	if more := len(active) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("and %s more", count(int64(more))))
	}
	if waits := s.waits(); len(waits) > 0 {
		lines = append(lines, strings.Join(waits, "; "))
	}
	return lines
}

func plainLine(head string, overall gauge, rate, left string, active []gauge, waits []string) string {
	parts := []string{head, overall.percent(), plural(overall.rows, "row"), rate, left}
	line := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	for _, g := range active[:min(len(active), 3)] {
		line += strings.TrimRight(fmt.Sprintf("; %s %s %s", g.doing, g.name, g.percent()), " ")
	}
	return strings.Join(append([]string{line}, waits...), "; ")
}

func (g gauge) percent() string {
	if g.done < 0 {
		return ""
	}
	return fmt.Sprintf("%d%%", int(g.done*100))
}

// cells have no bar where there is no room for one.
func (g gauge) cells(nameWidth, barWidth int, rate, remark string) []string {
	name, bar := harmless(g.name), ""
	if textWidth(name) > nameWidth {
		name = clip(name, nameWidth-2) + ".."
	}
	if barWidth >= 5 {
		full := int(max(g.done, 0) * float64(barWidth))
		bar = "[" + strings.Repeat("#", full) + strings.Repeat("-", barWidth-full) + "]"
	}
	return []string{name, bar, g.percent(), plural(g.rows, "row"), rate, remark}
}

// gauges measure the stage as a whole, and the tables that are being worked on, the largest first.
func (s sight) gauges(stage string) (overall gauge, active []gauge) {
	var busy []*migration.TableReport
	var weights, done float64
	overall = gauge{name: "all tables", doing: stage}
	for i := range s.report.Tables {
		t := &s.report.Tables[i]
		if t.Left || t.Strategy == "partitions" || t.Earlier && t.Status == migration.Verified {
			continue
		}
		rows, part := s.share(t, stage)
		weight := float64(max(t.EstimatedBytes, leastWeight))
		overall.rows, weights, done = overall.rows+rows, weights+weight, done+weight*max(part, 0)
		if t.Status == migration.Loading || t.Status == migration.Loaded || t.Status == migration.Indexed && s.compared[t.Name] > 0 {
			busy = append(busy, t)
		}
	}
	if overall.done = -1; weights > 0 && stage != linking {
		overall.done = min(done/weights, 1)
	}
	slices.SortStableFunc(busy, func(a, b *migration.TableReport) int { return cmp.Compare(b.EstimatedBytes, a.EstimatedBytes) })
	for _, t := range busy {
		g := gauge{name: t.Name, doing: copying}
		switch {
		case t.Status == migration.Indexed:
			g.doing = verifying
		case t.Status == migration.Loaded || stage != copying:
			active = append(active, gauge{name: t.Name, doing: "indexing", rows: t.Read, done: -1})
			continue
		case isSpooling(*t):
			active = append(active, gauge{name: t.Name, doing: "reading", done: -1})
			continue
		}
		g.rows, g.done = s.share(t, g.doing)
		active = append(active, g)
	}
	return overall, active
}

// share is a table's rows in a stage, and how much of the stage it has behind it.
func (s sight) share(t *migration.TableReport, stage string) (rows int64, done float64) {
	switch {
	case stage == copying && t.Status < migration.Loaded:
		return t.Read, loadedPart(t)
	case stage == indexing && t.Status < migration.Indexed:
		return t.Read, 0
	case stage == verifying && t.Status < migration.Verified:
		return min(s.compared[t.Name], max(t.Read, t.EstimatedRows)), fraction(s.compared[t.Name], t.Read)
	}
	return t.Read, 1
}
