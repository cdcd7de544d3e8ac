package flow

import (
	"strings"
	"testing"
	"time"
)

var validationRegistry = Registry{
	Services: []ServiceSpec{{Type: "Pool", Properties: []Property{{Name: "url", Secret: true}}}, {Type: "Cache"}},
	Processors: []ProcessorSpec{
		{Type: "Make", Input: InputForbidden, Serial: true, Relationships: []Relationship{{Name: "success"}}},
		{
			Type: "Load",
			Properties: []Property{
				{Name: "pool", Type: Service, ServiceType: "Pool", Required: true, Description: "Where to load. It is shared."},
				{Name: "table", Aliases: []string{"Table Name"}},
			},
			Relationships: []Relationship{{Name: "success"}, {Name: "failure", Role: Failure}, {Name: "complete", Role: Completion}},
			Check: func(config Config) []Finding {
				if table := config.Text("table"); table != "" {
					return []Finding{{Property: "table", Message: "no table " + table}}
				}
				return nil
			},
		},
	},
}

// sketch is a valid flow, with its parts at hand for a test to spoil.
type sketch struct {
	*Definition
	make, load *ProcessorDefinition
	connection *Connection
}

func newSketch() sketch {
	d := &Definition{
		Services: []ServiceDefinition{{Name: "db", Type: "Pool", Properties: map[string]string{"url": "hunter2"}}, {Name: "cache", Type: "Cache"}},
		Processors: []ProcessorDefinition{
			{Name: "make", Type: "Make"},
			{Name: "load", Type: "Load", Properties: map[string]string{"pool": "db"}, Terminate: []string{"success"}, Hold: []string{"failure"}},
		},
		Connections: []Connection{{From: "make", To: "load"}},
	}
	return sketch{d, &d.Processors[0], &d.Processors[1], &d.Connections[0]}
}

func (s sketch) connect(c Connection) { s.Connections = append(s.Connections, c) }

func TestOneMistakeIsOneProblem(t *testing.T) {
	for want, spoil := range map[string]func(sketch){
		`repository.compression: unknown compression "gzip"; choose from`: func(s sketch) { s.Repository.Compression = "gzip" },
		`warning: repository.zstd_level: has no effect`:                   func(s sketch) { s.Repository.ZstdLevel = 3 },
		`services.a.b: "a.b" is not a valid name`:                         func(s sketch) { s.Services[1].Name = "a.b" },
		`services.db: the name "db" is used twice`:                        func(s sketch) { s.Services[1].Name = "db" },

		`processors.load: the processor has no type`:                           func(s sketch) { s.load.Type = "" },
		`processors.load.type: unknown processor type "Laod"; did you mean`:    func(s sketch) { s.load.Type = "Laod" },
		`processors.make.concurrency: Make runs one task at a time`:            func(s sketch) { s.make.Concurrency = 2 },
		`processors.load.penalty: must not be negative`:                        func(s sketch) { s.load.Penalty = -1 },
		`processors.load.retry.max_backoff: must be at least the backoff, 2ns`: func(s sketch) { s.load.Retry = Retry{Backoff: 2, MaxBackoff: 1} },
		`processors.load: Load needs input`:                                    func(s sketch) { s.Connections, s.make.Hold = nil, []string{"success"} },

		`processors.make.schedule: unknown schedule "onse"; did you mean "once"?`: func(s sketch) { s.make.Schedule = "onse" },
		`processors.make.schedule: unknown schedule "every 5 minutes"; write`:     func(s sketch) { s.make.Schedule = "every 5 minutes" },
		`processors.make.schedule: a source needs a pause`:                        func(s sketch) { s.make.Schedule = "0 sec" },
		`processors.make.schedule: cron line:`:                                    func(s sketch) { s.make.Schedule = "0 25 * * *" },
		`processors.make.schedule: the cron line "0 0 30 2 *" never fires`:        func(s sketch) { s.make.Schedule = "0 0 30 2 *" },
		`processors.load.schedule: once is for sources`:                           func(s sketch) { s.load.Schedule = "once" },

		`processors.load.properties.pool: the property pool is required. Where to load`: func(s sketch) { s.load.Properties = nil },
		`processors.load.properties.pool: the property pool must not be empty`:          func(s sketch) { s.load.Properties["pool"] = "" },
		`processors.load.properties.pol: unknown property "pol"; did you mean "pool"?`:  func(s sketch) { s.load.Properties = map[string]string{"pol": "db"} },
		`processors.load.properties.Pool Type: unknown property "Pool Type"; choose`:    func(s sketch) { s.load.Properties["Pool Type"] = "x" },
		`processors.load.properties.pool: the service "cache" is a Cache`:               func(s sketch) { s.load.Properties["pool"] = "cache" },
		`processors.load.properties.pool: unknown service "db://u:***@h"; declare`:      func(s sketch) { s.load.Properties["pool"] = "db://u:pw@h" },
		`processors.load.properties.Table Name: no table ***`:                           func(s sketch) { s.load.Properties["Table Name"] = "hunter2" },

		`processors.load: the relationship "failure" leads nowhere; connect it, or keep`: func(s sketch) { s.load.Hold = nil },
		`processors.load: the relationship "success" leads nowhere; connect it, or drop`: func(s sketch) { s.load.Terminate = nil },
		`processors.load.hold.0: "load" has no relationship "fialure"; did you mean`:     func(s sketch) { s.load.Hold[0] = "fialure" },
		`processors.make.terminate.0: "success" is terminated, but also connected`:       func(s sketch) { s.make.Terminate = []string{"success"} },

		`connections.0.to: unknown processor "laod"; did you mean "load"?`:   func(s sketch) { s.connection.To = "laod" },
		`connections.0.to: unknown processor "sink"; choose from make, load`: func(s sketch) { s.connection.To = "sink" },
		`connections.0.from: the connection needs "from"`:                    func(s sketch) { s.connection.From = "" },
		`connections.0.ordered: an ordered queue needs a single consumer`:    func(s sketch) { s.connection.Ordered, s.load.Concurrency = true, 2 },
		`connections.0.prioritizer: an ordered queue is first in`:            func(s sketch) { s.connection.Ordered, s.connection.Prioritizer = true, "newest" },
		`warning: connections.1: "success" already goes from "make"`:         func(s sketch) { s.connect(*s.connection) },
		`connections.1.name: two queues are named "make:load"`:               func(s sketch) { s.connect(Connection{Name: "make:load", From: "make", To: "load"}) },
		`connections.1.to: "make" is a Make, which takes no input`: func(s sketch) {
			s.connect(Connection{From: "load", To: "make", Relationships: []string{"failure"}})
		},
	} {
		s := newSketch()
		spoil(s)
		if problems := Validate(s.Definition, validationRegistry); len(problems) != 1 || !strings.HasPrefix(problems.Error(), want) {
			t.Errorf("got:\n%v\nwant only:\n%s", problems, want)
		}
	}
}

func TestAMisspeltTypeDoesNotHideOtherProblems(t *testing.T) {
	s := newSketch()
	s.load.Type, s.load.Hold, s.load.Properties = "load", nil, nil
	if problems := Validate(s.Definition, validationRegistry); len(problems) != 3 {
		t.Errorf("want the type, the property and the relationship; got:\n%v", problems)
	}
}

func TestDefaults(t *testing.T) {
	for given, want := range map[Retry]Retry{
		{}:                             {10, 250 * time.Millisecond, 15 * time.Second},
		{Backoff: time.Minute}:         {10, time.Minute, time.Minute},
		{MaxBackoff: time.Millisecond}: {10, time.Millisecond, time.Millisecond},
	} {
		s := newSketch()
		s.load.Retry = given
		plan, problems := compile(s.Definition, validationRegistry)
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		if got := plan.processors[1].Retry; got != want || s.load.Retry != given {
			t.Errorf("%v becomes %v in the plan and %v in the definition; want %v and no change", given, got, s.load.Retry, want)
		}
		if c := plan.connections[0]; c.Name != "make:load" || c.Backpressure != (Backpressure{10_000, 256 << 20}) {
			t.Errorf("the connection is %+v", c)
		}
	}
}

func TestSchedules(t *testing.T) {
	monday := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"30 2 * * *": 14*time.Hour + 30*time.Minute, "15 0 13 * * ?": time.Hour + 15*time.Second, "0 12 * * WED": 48 * time.Hour,
		"@daily": 12 * time.Hour, "CRON_TZ=Asia/Tokyo 0 22 * * *": time.Hour,
	} {
		if got, err := parseSchedule(text, true); err != nil || got.cron.Next(monday).Sub(monday) != want {
			t.Errorf("%q does not fire after %v: %v", text, want, err)
		}
	}
	for text, want := range map[string]schedule{"": {kind: onStart}, "On Start": {kind: onStart}, "once": {kind: once}, "5 mins": {kind: onInterval, interval: 5 * time.Minute}} {
		if got, err := parseSchedule(text, true); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
}
