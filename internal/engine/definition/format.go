package definition

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// extensionPrefix starts a top-level key that is ignored: a home for anchors.
const extensionPrefix = "x-"

// readFlow reports whether there is enough of a flow to validate.
func (d *decoder) readFlow(root *node, definition *flow.Definition) bool {
	if root.kind != mappingNode {
		d.report(root.position, nil, false, "a flow file has keys such as processors and connections; 'levada init' writes an example")
		return false
	}
	d.readFields(place{node: root, key: root}, flowFields(definition))
	d.checkGivenParameters()
	definition.Secrets = slices.Clone(d.secrets)
	// Without one of these sections, every use of it would be a problem.
	return !d.doubtful["services"] && !d.doubtful["processors"] && !d.doubtful["connections"]
}

// flowFields starts with the parameters, which the other fields may use.
func flowFields(f *flow.Definition) []field {
	repository := &f.Repository
	return []field{
		{"parameters", "Values that the flow uses as #{name}.", form{mappingSchema(parameterSchema()), (*decoder).readParameters}},
		{"$schema", "The JSON Schema, for editors.", ignored},
		{"name", "The flow's name. A repository refuses a flow of another name.", text(&f.Name)},
		{"description", "A note for people.", ignored},
		{"repository", "Settings of the repository.", group(
			field{"compression", "How new content is compressed.", choice(&repository.Compression, "none", "snappy", "zstd")},
			field{"zstd_level", "From 1 to 22.", count(&repository.ZstdLevel, refused)},
			field{"min_free_disk", "The free space below which sources pause.", size(&repository.MinFreeDisk, least)},
			field{"provenance_size", "How much provenance is kept.", size(&repository.ProvenanceSize, refused)},
			field{"provenance_age", "How long provenance is kept.", duration(&repository.ProvenanceAge, refused)},
		)},
		{"alerts", "When to raise alerts, and where to send them. 0 turns one off.", group(
			field{"webhook", "A URL to post each alert to.", secretText(&f.Alerts.Webhook)},
			field{"failures", "A processor's failed attempts in a row.", count(&f.Alerts.Failures, noLimit)},
			field{"backpressure", "How long a queue stays full.", duration(&f.Alerts.Backpressure, noLimit)},
			field{"held", "How many flowfiles are held.", count(&f.Alerts.Held, noLimit)},
			field{"low_disk", "The room that is left above min_free_disk.", size(&f.Alerts.LowDisk, noLimit)},
			field{"lag", "How far a target falls behind the source that it follows.", duration(&f.Alerts.Lag, noLimit)},
			field{"kept_log", "How much of its log that source has to keep.", size(&f.Alerts.KeptLog, noLimit)},
		)},
		{"services", "What processors share, by name.", form{mappingSchema(reference("service")), func(d *decoder, at place) {
			for _, member := range d.entries(at) {
				service := flow.ServiceDefinition{Name: member.name()}
				d.readFields(member, serviceFields(&service))
				f.Services = append(f.Services, service)
			}
		}}},
		{"processors", "The steps of the flow, by name.", form{mappingSchema(reference("processor")), func(d *decoder, at place) {
			for _, member := range d.entries(at) {
				processor := flow.ProcessorDefinition{Name: member.name()}
				d.readFields(member, processorFields(&processor))
				f.Processors = append(f.Processors, processor)
			}
		}}},
		{"connections", "The queues between processors.", form{oneOrMany(reference("connection")), func(d *decoder, at place) {
			for _, member := range d.items(at) {
				var connection flow.Connection
				d.readFields(member, connectionFields(&connection))
				f.Connections = append(f.Connections, connection)
			}
		}}},
	}
}

// unsupportedField is the mark that levada import leaves on what it could not convert.
var unsupportedField = field{"unsupported", "What levada import could not convert. The flow is invalid while it is there.", form{listSchema,
	func(d *decoder, at place) {
		for _, item := range d.items(at) {
			if d.is(item, scalarNode) {
				d.fail(item, "not converted from NiFi: %s; deal with that, then remove this line", strings.TrimSuffix(item.text, "."))
				// A placeholder's type and properties are NiFi's, and would only be reported again.
				d.doubtful[pathKey(at.path[:len(at.path)-1])] = true
			}
		}
	},
}}

// typeName may be a parameter that has no value yet. Nothing of its component can be checked then.
func typeName(into *string) form {
	return form{scalarSchema, func(d *decoder, at place) {
		if *into, _ = d.text(at); d.doubtful[pathKey(at.path)] {
			d.doubtful[pathKey(at.path[:len(at.path)-1])] = true
		}
	}}
}

var propertiesSchema = object{"type": []string{"object", "null"}}

// specMeant finds a type, or as flow.Validate does the one suggested for it.
func specMeant[Spec any](name string, specs []Spec, typeOf func(Spec) string) (meant Spec) {
	types := make([]string, len(specs))
	for i, spec := range specs {
		types[i] = typeOf(spec)
	}
	if !slices.Contains(types, name) {
		name = spelling.Closest(name, types)
	}
	if i := slices.Index(types, name); i >= 0 {
		meant = specs[i]
	}
	return meant
}

func serviceFields(s *flow.ServiceDefinition) []field {
	return []field{
		{"type", "The type of service.", typeName(&s.Type)},
		{"description", "A note for people.", ignored},
		{"properties", "The settings of this type.", form{propertiesSchema, func(d *decoder, at place) {
			spec := specMeant(s.Type, d.Registry.Services, func(spec flow.ServiceSpec) string { return spec.Type })
			s.Properties = d.readProperties(at, spec.Properties, spec.Dynamic)
		}}},
		unsupportedField,
	}
}

func processorFields(p *flow.ProcessorDefinition) []field {
	return []field{
		{"type", "The type of processor; 'levada processors' lists them.", typeName(&p.Type)},
		{"description", "A note for people.", ignored},
		{"properties", "The settings of this type.", form{propertiesSchema, func(d *decoder, at place) {
			spec := specMeant(p.Type, d.Registry.Processors, func(spec flow.ProcessorSpec) string { return spec.Type })
			p.Properties = d.readProperties(at, spec.Properties, spec.Dynamic)
		}}},
		{"schedule", "once, on-start, a duration or a cron line.", text(&p.Schedule)},
		{"concurrency", "How many tasks run at once.", count(&p.Concurrency, refused)},
		{"terminate", "Relationships whose flowfiles are dropped.", names(&p.Terminate)},
		{"hold", "Relationships whose flowfiles wait for a person.", names(&p.Hold)},
		{"penalty", "How long a penalized flowfile waits.", duration(&p.Penalty, least)},
		{"yield", "How long the processor pauses when it yields.", duration(&p.Yield, least)},
		{"retry", "Bounds on work that keeps failing.", group(
			field{"attempts", "How many attempts are made.", count(&p.Retry.Attempts, refused)},
			field{"backoff", "The first wait. It doubles each time.", duration(&p.Retry.Backoff, least)},
			field{"max_backoff", "The longest wait.", duration(&p.Retry.MaxBackoff, least)},
		)},
		{"position", "Its top left corner on the canvas, in pixels.", point(&p.Position)},
		{"group", "The frame that it stands in on the canvas. A slash parts a group from one inside it.", text(&p.Group)},
		unsupportedField,
	}
}

func connectionFields(c *flow.Connection) []field {
	return []field{
		{"from", "The processor that fills the queue.", text(&c.From)},
		{"to", "The processor that takes from it.", text(&c.To)},
		{"relationships", "What goes into it. The default is success.", names(&c.Relationships)},
		{"name", "The queue's name. The default is from:to.", text(&c.Name)},
		{"backpressure", "The depth at which the queue stops its producer.", group(
			field{"count", "In flowfiles. 0 is no limit.", count(&c.Backpressure.Count, noLimit)},
			field{"size", "In bytes of content. 0 is no limit.", size(&c.Backpressure.Size, noLimit)},
		)},
		{"prioritizer", "Which flowfile is taken first.", choice(&c.Prioritizer, "fifo", "oldest", "newest", "priority")},
		{"expiration", "Drops flowfiles that entered the flow longer ago. 0 is never.", duration(&c.Expiration, never)},
		{"ordered", "Gives flowfiles to one task, strictly in order.", boolean(&c.Ordered)},
		{"load_balanced", "Lets workers on other machines take flowfiles from it, under --nats.", boolean(&c.LoadBalanced)},
		unsupportedField,
	}
}

func (d *decoder) readProperties(at place, declared []flow.Property, dynamic *flow.Property) map[string]string {
	properties := map[string]string{}
	for _, member := range d.entries(at) {
		key := member.name()
		if _, repeated := properties[key]; repeated {
			d.fail(member.atKey(), "this property is given twice; remove one")
		}
		switch i := slices.IndexFunc(declared, func(p flow.Property) bool { return spelling.Matches(key, p.Name, p.Aliases) }); {
		case i >= 0:
			properties[key] = d.readProperty(member, declared[i])
		case dynamic != nil && spelling.Fits(key, dynamic.Name):
			properties[key] = d.readProperty(member, *dynamic)
		case declared != nil && at.path[0] == "processors" &&
			slices.ContainsFunc(processorFields(&flow.ProcessorDefinition{}), func(f field) bool { return f.key == key }):
			d.fail(member.atKey(), "%s belongs beside properties, not under it; check the indentation", key)
		default:
			// flow.Validate reports the key, or the component's type.
			properties[key] = ""
			d.positions[pathKey(member.path)] = member.key.position
			for _, secret := range d.secretProperties() {
				if spelling.Closest(key, []string{secret.Name}) != "" {
					d.hide(member.node)
				}
			}
		}
	}
	return properties
}

func (d *decoder) readProperty(at place, property flow.Property) string {
	use := plainUse
	switch {
	case property.Secret:
		use = secretUse
		d.hide(at.node)
	case property.Expression:
		use = expressionUse
	}
	isList := property.Type == flow.List && at.kind == listNode
	members := []place{at}
	if isList {
		members = d.items(at)
	}
	var texts []string
	for _, member := range members {
		member.path = at.path
		if d.is(member, scalarNode) {
			text, _ := d.reveal(member, use)
			texts = append(texts, text)
		}
	}
	switch {
	case len(texts) == 0:
		return ""
	case isList:
		// Config.List reads a JSON array exactly, whatever commas its items hold.
		encoded, _ := json.Marshal(texts)
		return string(encoded)
	}
	return texts[0]
}
