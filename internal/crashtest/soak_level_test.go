package crashtest

import (
	"fmt"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

const (
	mebibyte = 1 << 20
	// After the warm-up, the peak of the later half is held against that of the earlier half.
	soakPeriods, warmUpPeriods = 10, 2
)

const (
	resident = iota
	anonymous
	heapGoal
	goroutines
	descriptors
	contentDisk
	recordsDisk
	eventsDisk
	flowHeap
	flowNodes
	overviewHeap
	overviewNodes
	gaugeCount
)

// A gauge may rise by its slack, which is about one of the steps in which it moves. One with a bound may rise to that.
var gauges = [gaugeCount]struct {
	name         string
	slack, bound float64
	// least is for a gauge whose peaks are garbage that a slow collection has missed. A leak raises its floor.
	least bool
}{
	resident:      {name: "resident", slack: 16},
	anonymous:     {name: "anonymous", slack: 8},
	heapGoal:      {name: "heap goal", slack: 4, least: true},
	goroutines:    {name: "goroutines", slack: 8},
	descriptors:   {name: "descriptors", slack: 4},
	contentDisk:   {name: "content", slack: 17}, // a value log of 16 MiB, with its last write
	recordsDisk:   {name: "records", slack: 4},
	eventsDisk:    {name: "provenance", bound: 65},
	flowHeap:      {name: "flow JS", slack: 1},
	flowNodes:     {name: "flow DOM", slack: 40},
	overviewHeap:  {name: "migration JS", slack: 1},
	overviewNodes: {name: "migration DOM", slack: 40},
}

type readings [gaugeCount]float64

type period struct {
	peaks            readings
	commits, changes int64
	lag              float64
}

func (p *period) note(sample readings) {
	for i, value := range sample {
		if was := p.peaks[i]; gauges[i].least && was > 0 {
			p.peaks[i] = min(was, value)
		} else {
			p.peaks[i] = max(was, value)
		}
	}
}

func growth(periods [soakPeriods]period) (complaints []string) {
	var earlier, later period
	for i, p := range periods[warmUpPeriods:] {
		if i < (soakPeriods-warmUpPeriods)/2 {
			earlier.note(p.peaks)
		} else {
			later.note(p.peaks)
		}
	}
	for i, gauge := range gauges {
		limit := earlier.peaks[i] + gauge.slack
		if gauge.bound > 0 {
			limit = gauge.bound
		}
		if later.peaks[i] > limit {
			complaints = append(complaints, fmt.Sprintf("%s has grown from %.1f to %.1f, past %.1f", gauge.name, earlier.peaks[i], later.peaks[i], limit))
		}
	}
	return complaints
}

func tabulate(periods [soakPeriods]period, length time.Duration) string {
	var text strings.Builder
	table, each := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight), length/soakPeriods
	fmt.Fprint(table, "until\tcommits/s\tchanges/s\tlag s\t")
	for _, gauge := range gauges {
		fmt.Fprint(table, gauge.name, "\t")
	}
	for i, p := range periods {
		fmt.Fprintf(table, "\n%s\t%.0f\t%.0f\t%.1f\t", each*time.Duration(i+1), float64(p.commits)/each.Seconds(), float64(p.changes)/each.Seconds(), p.lag)
		for _, peak := range p.peaks {
			fmt.Fprint(table, strings.TrimSuffix(fmt.Sprintf("%.1f", peak), ".0"), "\t")
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush()
	return text.String()
}

func TestGrowthIsToldFromStepsAndWarmUp(t *testing.T) {
	var periods [soakPeriods]period
	for i := range periods {
		n := float64(i)
		periods[i].peaks = readings{
			anonymous: min(n, warmUpPeriods) * 30, contentDisk: float64(i%3) * 30, eventsDisk: min(n*9, 64), goroutines: 40 + 3*n,
		}
	}
	compare(t, "the complaints", growth(periods), []string{"goroutines has grown from 55.0 to 67.0, past 63.0"})
}
