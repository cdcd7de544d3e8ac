package routing

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/units"
)

func init() { specs = append(specs, controlRateSpec) }

const controlRateError = "controlrate.error"

// rateProperties are those that each criterion needs. It has no use for the others.
var rateProperties = map[string][]string{
	"data_rate":                   {"maximum_rate"},
	"flowfile_count":              {"maximum_rate"},
	"attribute_value":             {"maximum_rate", "rate_controlled_attribute"},
	"data_rate_or_flowfile_count": {"maximum_data_rate", "maximum_flowfile_rate"},
}

var controlRateSpec = flow.ProcessorSpec{
	Type:    "ControlRate",
	Summary: "Lets only so much pass in a given time.",
	Description: "A flowfile passes while less than the maximum has passed within the last time_duration. One that goes beyond " +
		"the maximum makes the next wait longer in proportion. The count starts anew with each start of the flow.",
	Example: "rate_control_criteria: attribute_value\nrate_controlled_attribute: record.count\nmaximum_rate: 50000\ntime_duration: 1s",
	NiFi: flow.NiFi{
		Types: []string{"ControlRate"},
		Differences: []string{
			"A rate-controlled attribute of 0 passes, where NiFi fails it.",
			"At most 100,000 groups have a rate at one time; a further one counts as over its rate.",
		},
	},
	Serial: true,
	Properties: []flow.Property{
		{
			Name: "rate_control_criteria", Aliases: []string{"Rate Control Criteria"}, Type: flow.Choice, Default: "data_rate",
			Choices:     []string{"data_rate", "flowfile_count", "attribute_value", "data_rate_or_flowfile_count"},
			Description: "What is counted: bytes of content, flowfiles, the number in an attribute, or both bytes and flowfiles.",
		},
		{
			Name: "time_duration", Aliases: []string{"Time Duration"}, Type: flow.Duration, Default: "1m",
			Description: "The time to which a maximum applies.",
		},
		{
			Name: "maximum_rate", Aliases: []string{"Maximum Rate"},
			Description: "A size for data_rate, and a number for flowfile_count and attribute_value.",
		},
		{
			Name: "maximum_data_rate", Aliases: []string{"Maximum Data Rate"}, Type: flow.Size,
			Description: "The size for data_rate_or_flowfile_count.",
		},
		{
			Name: "maximum_flowfile_rate", Aliases: []string{"Maximum FlowFile Rate"}, Type: flow.Integer,
			Description: "The number for data_rate_or_flowfile_count.",
		},
		{
			Name: "rate_controlled_attribute", Aliases: []string{"Rate Controlled Attribute"},
			Description: "The attribute for attribute_value.",
		},
		{
			Name: "grouping_attribute", Aliases: []string{"Grouping Attribute"},
			Description: "Each value of this attribute has a rate of its own, and passes up to 4,096 flowfiles that wait for theirs.",
		},
		{
			Name: "rate_exceeded_strategy", Aliases: []string{"Rate Exceeded Strategy"}, Type: flow.Choice, Default: "hold_flowfile",
			Choices:       []string{"hold_flowfile", "route_to_rate_exceeded"},
			ChoiceAliases: map[string]string{"Route to 'rate exceeded'": "route_to_rate_exceeded"},
			Description:   "A flowfile that comes too soon waits in its queue, or goes to the relationship rate_exceeded.",
		},
	},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "Flowfiles within the rate."},
		{Name: "failure", Role: flow.Failure, Description: "A flowfile whose rate-controlled attribute is missing or no whole number."},
	},
	Routes: func(config flow.Config) []flow.Relationship {
		if !routesExcess(config) {
			return nil
		}
		return []flow.Relationship{{Name: "rate_exceeded", Description: "Flowfiles that came too soon."}}
	},
	Attributes: []flow.Attribute{{Name: controlRateError, Description: "Why a flowfile went to failure."}},
	Check: func(config flow.Config) []flow.Finding {
		_, findings := rateLimits(config)
		return findings
	},
	New: func(config flow.Config) (flow.Processor, error) {
		limits, _ := rateLimits(config)
		return &controlRate{config: config, gate: newRateGate(limits, config.Duration("time_duration"))}, nil
	},
}

func routesExcess(config flow.Config) bool {
	return config.Text("rate_exceeded_strategy") == "route_to_rate_exceeded"
}

func rateLimits(config flow.Config) (limits rateAmount, findings []flow.Finding) {
	criteria := config.Text("rate_control_criteria")
	for _, name := range []string{"maximum_rate", "maximum_data_rate", "maximum_flowfile_rate", "rate_controlled_attribute"} {
		if needed := slices.Contains(rateProperties[criteria], name); needed && !config.IsSet(name) {
			findings = append(findings, flow.Finding{Property: name, Message: criteria + " needs " + name})
		} else if !needed && config.IsSet(name) {
			findings = append(findings, flow.Finding{Property: name, Message: criteria + " has no use for " + name + "; leave it out", Warning: true})
		}
	}
	limit := func(name string, parse func(string) (int64, error)) float64 {
		n, err := parse(config.Text(name))
		switch {
		case !config.IsSet(name):
		case err != nil:
			findings = append(findings, flow.Finding{Property: name, Message: fmt.Sprintf("%q %v", config.Text(name), err)})
		case n == 0:
			findings = append(findings, flow.Finding{Property: name, Message: "nothing would ever pass; give more than 0"})
		}
		return float64(n)
	}
	switch criteria {
	case "data_rate":
		limits[rateBytes] = limit("maximum_rate", units.Size)
	case "data_rate_or_flowfile_count":
		limits = rateAmount{rateBytes: limit("maximum_data_rate", units.Size), rateUnits: limit("maximum_flowfile_rate", units.Count)}
	default:
		limits[rateUnits] = limit("maximum_rate", units.Count)
	}
	if config.Duration("time_duration") <= 0 {
		findings = append(findings, flow.Finding{Property: "time_duration", Message: "give a time longer than 0"})
	}
	return limits, findings
}

type controlRate struct {
	config flow.Config
	gate   *rateGate
}

func (p *controlRate) Trigger(_ context.Context, session *flow.Session) error {
	// One time for all, so that no flowfile passes one that this session has postponed.
	now := time.Now()
	for file := session.Get(); file != nil; file = session.Get() {
		amount, err := p.amountOf(file)
		if err != nil {
			file.Set(controlRateError, err.Error())
			session.Transfer(file, "failure")
			continue
		}
		file.Unset(controlRateError)
		value, _ := file.Attribute(p.config.Text("grouping_attribute"))
		var id string
		if !routesExcess(p.config) {
			id, _ = file.Attribute("uuid")
		}
		switch until := p.gate.pass(value, id, amount, now); {
		case until.IsZero():
			session.Transfer(file, "success")
		case routesExcess(p.config):
			session.Transfer(file, "rate_exceeded")
		default:
			if session.Postpone(file, until); !until.After(now) {
				return nil
			}
		}
	}
	return nil
}

func (p *controlRate) amountOf(file *flow.FlowFile) (rateAmount, error) {
	amount := rateAmount{rateBytes: float64(file.Size()), rateUnits: 1}
	if p.config.Text("rate_control_criteria") != "attribute_value" {
		return amount, nil
	}
	name := p.config.Text("rate_controlled_attribute")
	text, found := file.Attribute(name)
	if !found {
		return amount, fmt.Errorf("it lacks the attribute %s, by which the rate is counted", name)
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return amount, fmt.Errorf("the attribute %s is %.40q, which is not a whole number from 0 up", name, text)
	}
	amount[rateUnits] = float64(n)
	return amount, nil
}
