package ui

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/levada-flow/levada/internal/alert"
	"github.com/levada-flow/levada/internal/migration"
)

func (c *Console) newMetrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{c}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector describes nothing beforehand, since an edit can change the flow.
type collector struct{ console *Console }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	live := c.console.look(false)
	for _, p := range live.Flow.Processors {
		of := series{out, "processor", prometheus.Labels{"processor": p.Name, "type": p.Type}}
		of.counter("flowfiles_in_total", "Flowfiles taken.", p.In)
		of.counter("flowfiles_out_total", "Flowfiles transferred.", p.Out)
		of.counter("rows_total", "Rows read or written.", p.Rows)
		of.counter("bytes_total", "Bytes of content transferred.", p.Bytes)
		of.gauge("tasks", "Tasks at work.", int64(p.Tasks))
		of.gauge("failures", "Failed attempts in a row.", int64(p.Failures))
		of.gauge("stopped", "1 if a person has stopped it.", bit(p.Stopped))
	}
	for _, q := range live.Flow.Queues {
		of := series{out, "queue", prometheus.Labels{"queue": q.Name}}
		of.gauge("flowfiles", "Flowfiles queued.", q.Count)
		of.gauge("bytes", "Bytes of content queued.", q.Bytes)
		of.gauge("limit_flowfiles", "The limit of flowfiles, or 0.", q.MaxCount)
		of.gauge("limit_bytes", "The limit of bytes, or 0.", q.MaxBytes)
		of.gauge("backpressure", "1 if it holds its producer back.", bit(q.Backpressure))
	}
	of := series{out, "flow", nil}
	of.gauge("queued_flowfiles", "Flowfiles on their way.", live.Flow.Queued)
	of.gauge("held_flowfiles", "Flowfiles that wait for a person.", live.Flow.Held)
	of.gauge("room_bytes", "The disk that the repository may still take.", live.Flow.Room)
	for _, kind := range []string{alert.Failing, alert.Backpressure, alert.Held, alert.LowDisk} {
		var standing int64
		for _, a := range live.Alerts {
			standing += bit(a.Kind == kind && a.Resolved.IsZero())
		}
		series{out, "flow", prometheus.Labels{"kind": kind}}.gauge("alerts", "Alerts whose cause lasts.", standing)
	}
	if view := c.console.migrationNow(); view != nil {
		collectMigration(out, view)
	}
}

func collectMigration(out chan<- prometheus.Metric, view *Migration) {
	of := series{out, "migration", nil}
	of.gauge("written_rows", "Rows that are on the target.", view.Written)
	of.gauge("set_aside_rows", "Rows that were set aside.", view.SetAside)
	of.gauge("problems", "Constraints that do not hold, and tables that differ.", int64(len(view.Problems)))
	for status := range migration.Verified + 1 {
		var tables int64
		for i := range view.Tables {
			tables += bit(view.Tables[i].Status == status)
		}
		series{out, "migration", prometheus.Labels{"status": status.String()}}.gauge("tables", "Tables by status.", tables)
	}
}

// series are the metrics of one thing.
type series struct {
	out    chan<- prometheus.Metric
	thing  string
	labels prometheus.Labels
}

func (s series) counter(name, help string, value int64) {
	s.add(prometheus.CounterValue, name, help, value)
}

func (s series) gauge(name, help string, value int64) {
	s.add(prometheus.GaugeValue, name, help, value)
}

func (s series) add(kind prometheus.ValueType, name, help string, value int64) {
	description := prometheus.NewDesc("levada_"+s.thing+"_"+name, help, nil, s.labels)
	metric, err := prometheus.NewConstMetric(description, kind, float64(value))
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	s.out <- metric
}

func bit(on bool) int64 {
	if on {
		return 1
	}
	return 0
}
