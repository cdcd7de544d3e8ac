package ui

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/engine/loan"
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
	for _, kind := range alert.Lasting {
		var standing int64
		for _, a := range live.Alerts {
			standing += bit(a.Kind == kind && a.Resolved.IsZero())
		}
		series{out, "flow", prometheus.Labels{"kind": kind}}.gauge("alerts", "Alerts whose cause lasts.", standing)
	}
	if live.Flow.Cluster != nil && live.Flow.Running {
		collectCluster(out, live.Flow.Cluster)
	}
	if views := c.console.migrationsNow(); len(views) > 0 {
		collectMigration(out, views)
		collectTargets(out, views[0].Targets, live.Flow.Running)
	}
}

// collectCluster adds the workers up: their names come and go, and so would make series without end.
func collectCluster(out chan<- prometheus.Metric, cluster *loan.Status) {
	of, crew := series{out, "cluster", nil}, CrewOf(cluster)
	of.gauge("connected", "1 while NATS can be reached.", bit(cluster.Connected))
	of.gauge("queued_flowfiles", "Flowfiles in the load-balanced queues.", cluster.Depth)
	of.gauge("offered_flowfiles", "Those that wait in the broker.", int64(cluster.Offered))
	of.gauge("in_hand_flowfiles", "Those that are with workers.", int64(cluster.InHand))
	of.gauge("slots", "Flowfiles that the workers can have at once.", int64(crew.Slots))
	of.gauge("handed_back_flowfiles", "Flowfiles handed back by the workers that are still listed.", crew.HandedBack)
	of.add(prometheus.GaugeValue, "rows_per_second", "The workers' rows, over the last ten seconds.", crew.RowsPerSecond)
	of.add(prometheus.GaugeValue, "bytes_per_second", "The workers' bytes, over the last ten seconds.", crew.BytesPerSecond)
	for _, state := range []loan.State{loan.Working, loan.Idle, loan.Lost, loan.Left, loan.Refused} {
		series{out, "cluster", prometheus.Labels{"state": string(state)}}.gauge("workers", "Workers by state.", int64(crew.ByState[state]))
	}
}

// collectMigration adds the targets up.
func collectMigration(out chan<- prometheus.Metric, views []*Migration) {
	var written, setAside, problems int64
	var tables [migration.Verified + 1]int64
	for _, view := range views {
		written, setAside, problems = written+view.Written, setAside+view.SetAside, problems+int64(len(view.Problems))
		for i := range view.Tables {
			tables[view.Tables[i].Status]++
		}
	}
	of := series{out, "migration", nil}
	of.gauge("written_rows", "Rows that are on the target.", written)
	of.gauge("set_aside_rows", "Rows that were set aside.", setAside)
	of.gauge("problems", "Constraints that do not hold, and tables that differ.", problems)
	for status := range migration.Verified + 1 {
		series{out, "migration", prometheus.Labels{"status": status.String()}}.gauge("tables", "Tables by status.", tables[status])
	}
}

func collectTargets(out chan<- prometheus.Metric, targets []Target, running bool) {
	for _, t := range targets {
		of := series{out, "target", prometheus.Labels{"target": strconv.Itoa(t.Number)}}
		of.gauge("up", "1 while the flow runs, unless the target is down or halted.", bit(running && !t.is(migration.Down) && !t.is(migration.Halted)))
		of.gauge("halted", "1 if it waits for a person.", bit(t.is(migration.Halted)))
		if t.Follow != nil {
			of.counter("changes_total", "Changes applied, over all starts.", t.Follow.Changes)
		}
		if t.follows() {
			of.add(prometheus.GaugeValue, "lag_seconds", "How long ago it was last known to have all that the source had committed.", t.Follow.LagSeconds)
			of.gauge("lag_bytes", "The log that is not captured yet, and the changes that wait in the repository.", t.Follow.LagBytes)
		}
	}
	if kept, _, followed := keptLog(targets); followed {
		series{out, "source", nil}.gauge("kept_log_bytes", "The log that the source must keep for Levada.", kept)
	}
}

// series are the metrics of one thing.
type series struct {
	out    chan<- prometheus.Metric
	thing  string
	labels prometheus.Labels
}

func (s series) counter(name, help string, value int64) {
	s.add(prometheus.CounterValue, name, help, float64(value))
}

func (s series) gauge(name, help string, value int64) {
	s.add(prometheus.GaugeValue, name, help, float64(value))
}

func (s series) add(kind prometheus.ValueType, name, help string, value float64) {
	description := prometheus.NewDesc("levada_"+s.thing+"_"+name, help, nil, s.labels)
	metric, err := prometheus.NewConstMetric(description, kind, value)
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
