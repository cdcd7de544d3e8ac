package routing

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors/internal/attrlimit"
)

func init() { specs = append(specs, retryFlowFileSpec) }

const retryError = "retryflowfile.error"

var retryFlowFileSpec = flow.ProcessorSpec{
	Type:        "RetryFlowFile",
	Summary:     "Counts a flowfile's rounds of a loop, and lets it out after so many.",
	Description: "Connect another processor's failures to it, and its `retry` back to that processor.",
	Example:     "maximum_retries: 5",
	NiFi: flow.NiFi{
		Types:       []string{"RetryFlowFile"},
		Differences: []string{"The attribute that ends in .uuid holds the processor's name."},
	},
	Properties: []flow.Property{
		{
			Name: "retry_attribute", Aliases: []string{"Retry Attribute"}, Default: "flowfile.retries", Required: true, Expression: true,
			Description: "The attribute that holds the count.",
		},
		{
			Name: "maximum_retries", Aliases: []string{"Maximum Retries"}, Type: flow.Integer, Default: "3", Expression: true,
			Description: "How often a flowfile goes to retry.",
		},
		{
			Name: "penalize_retries", Aliases: []string{"Penalize Retries"}, Type: flow.Boolean, Default: "true",
			Description: "Makes a flowfile wait for the processor's penalty before it is retried.",
		},
		{
			Name: "fail_on_nonnumerical_overwrite", Aliases: []string{"Fail on Non-numerical Overwrite"}, Type: flow.Boolean, Default: "false",
			Description: "Sends a flowfile to failure if the attribute holds something other than a number. Otherwise the count starts again.",
		},
		{
			Name: "reuse_mode", Aliases: []string{"Reuse Mode"}, Type: flow.Choice, Choices: []string{"fail", "warn", "reset"}, Default: "fail",
			Description: "What to do with a count that another processor kept. warn and reset start it again.",
		},
	},
	Dynamic: &flow.Property{Name: "*", Expression: true, Description: "An attribute to set when the retries are exceeded, unless its value is blank."},
	Relationships: []flow.Relationship{
		{Name: "retry", Description: "A flowfile that has retries left."},
		{Name: "retries_exceeded", Role: flow.Failure, Description: "A flowfile that has none left. Its count is removed."},
		{Name: "failure", Role: flow.Failure, Description: "A flowfile whose count is not a number or is another processor's, or on which an expression fails."},
	},
	Attributes: []flow.Attribute{
		{Name: "flowfile.retries", Description: "The count, under the name that retry_attribute gives."},
		{Name: "flowfile.retries.uuid", Description: "The processor that keeps the count, under that name with .uuid added."},
		{Name: retryError, Description: "Why it went to failure or retries_exceeded."},
	},
	Check: func(config flow.Config) []flow.Finding {
		findings := checkAttributeNames(config)
		if config.Text("retry_attribute") == "uuid" {
			findings = append(findings, flow.Finding{Property: "retry_attribute", Message: "a flowfile's uuid cannot be set; use another name"})
		}
		return findings
	},
	New: func(config flow.Config) (flow.Processor, error) { return &retryCounter{config}, nil },
}

type retryCounter struct{ config flow.Config }

func (r *retryCounter) Trigger(_ context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		relationship, reason := r.count(file)
		if reason != nil {
			file.Set(retryError, reason.Error())
		} else if file.Unset(retryError); r.config.Bool("penalize_retries") {
			session.Penalize(file)
		}
		session.Transfer(file, relationship)
	}
	return nil
}

func (r *retryCounter) count(file *flow.FlowFile) (relationship string, reason error) {
	config, err := r.config.For(file)
	if err != nil {
		return "failure", err
	}
	counter := config.Text("retry_attribute")
	retries, err := r.retriesSoFar(file, counter)
	if err != nil {
		return "failure", err
	}
	if retries < config.Int("maximum_retries") {
		file.Set(counter, strconv.FormatInt(retries+1, 10))
		file.Set(counter+".uuid", config.Name())
		return "retry", nil
	}
	added := config.Dynamic()
	if err := attrlimit.Check(file, added); err != nil && len(added) > 0 {
		return "failure", fmt.Errorf("%w; set shorter ones", err)
	}
	for name, value := range added {
		if strings.TrimSpace(value) != "" {
			file.Set(name, value)
		}
	}
	file.Unset(counter)
	file.Unset(counter + ".uuid")
	return "retries_exceeded", fmt.Errorf("it was retried %d times", retries)
}

func (r *retryCounter) retriesSoFar(file *flow.FlowFile, counter string) (int64, error) {
	var retries int64
	if text, ok := file.Attribute(counter); ok {
		if number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
			retries = number
		} else if r.config.Bool("fail_on_nonnumerical_overwrite") {
			return 0, fmt.Errorf("the attribute %.80s is %.40q, which is not a number; set another retry_attribute", counter, text)
		}
	}
	keeper, _ := file.Attribute(counter + ".uuid")
	if strings.TrimSpace(keeper) == "" || keeper == r.config.Name() {
		return retries, nil
	}
	switch r.config.Text("reuse_mode") {
	case "fail":
		return 0, fmt.Errorf("the attribute %.80s is the count of %.80q; set another retry_attribute, or reuse_mode", counter, keeper)
	case "warn":
		r.config.Log().Warn("another processor's count starts again", "attribute", counter, "of", keeper)
	}
	return 0, nil
}
