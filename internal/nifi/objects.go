package nifi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/internal/text/spelling"
)

var (
	credentialsKey = regexp.MustCompile(`(?i)credentials[- ]provider[- ]service$`)
	// ownObjectKey tells NiFi's keys from the user's metadata, in an export that does not.
	ownObjectKey = regexp.MustCompile(` |^(s3|gcs|gcp|aws|proxy|custom-signer)-`)
	// idleCredentials are the settings of a credentials service that ask for the machine's own, or wait on another that is refused.
	idleCredentials = regexp.MustCompile(`^(use)?(application)?(default|computeengine)credentials$|` +
		`^(assumerole)?(sessiontime|stsregion|stssigneroverride)$|^(scope|ststokenendpoint|subjecttokentype|delegationstrategy|authenticationstrategy)$`)
)

// convertObjectStore makes a URL of the bucket, and takes in the settings of the credentials service.
func (c *converter) convertObjectStore(n *component, properties *given) map[string]string {
	scheme := "s3://"
	if strings.Contains(n.from.Type, ".gcp.") {
		scheme = "gs://"
	}
	ready := map[string]string{}
	others := properties.others
	properties.others = nil
	for _, property := range others {
		switch service := c.serviceByID[property.Value]; {
		case property.Value != "" && credentialsKey.MatchString(property.Key):
			c.takeCredentials(n, c.serviceFor(property.Value, flow.Property{Name: "credentials"}), scheme, ready)
			continue
		case n.spec.dynamic != nil && service == nil && (property.Dynamic || !property.Fixed && !ownObjectKey.MatchString(property.Key)):
			property.Key = strings.TrimSuffix(n.spec.dynamic.Name, "*") + property.Key
		}
		properties.others = append(properties.others, property)
	}
	if len(ready) == 0 && properties.declared["access_key_id"].Value == "" {
		c.report.note(n.name, "These use the machine's own cloud credentials. If NiFi had keys for them, add those as secret parameters.")
	}
	if bucket := properties.declared["bucket"]; bucket.Value != "" {
		ready["bucket"] = scheme + c.value(n, *n.spec.find("bucket"), bucket)
	} else if !n.isSource() {
		ready["bucket"] = scheme + "${" + map[string]string{"s3://": "s3", "gs://": "gcs"}[scheme] + ".bucket}"
	}
	if spelling.Fold(properties.declared["region"].Value) == "attributedefinedregion" {
		ready["region"] = "${s3.region}"
	}
	return ready
}

// takeCredentials gives all the processors of one service the same parameters.
func (c *converter) takeCredentials(n, service *component, scheme string, ready map[string]string) {
	class := className(service.from.Type)
	if !service.madeUp && class != "AWSCredentialsProviderControllerService" && class != "GCPCredentialsControllerService" {
		n.marks.add("the credentials service %s is not supported", title(class))
		return
	}
	if c.credentials[service] == nil {
		c.credentials[service] = c.readCredentials(n.spec, service, scheme)
	}
	for _, s := range c.credentials[service].settings {
		ready[s.key] = s.value
	}
	for _, reason := range c.credentials[service].marks {
		n.marks.add("%s", reason)
	}
}

func (c *converter) readCredentials(spec *declaration, service *component, scheme string) *component {
	holder := &component{from: service.from, spec: spec, name: baseName(service.from)}
	keysWithheld := true
	for _, property := range service.from.Properties {
		declared, key, value := spec.find(property.Key), spelling.Fold(property.Key), spelling.Fold(property.Value)
		switch {
		case value == "" || value == "false":
		case declared != nil:
			holder.settings, keysWithheld = append(holder.settings, setting{key: declared.Name, value: c.value(holder, *declared, property)}), false
		case !idleCredentials.MatchString(key) || slices.Contains([]string{"workloadidentityfederation", "delegatedaccount"}, value):
			holder.marks.add("the property %s of its credentials service is not supported", spelling.Quote(cmp.Or(property.DisplayName, property.Key)))
			keysWithheld = false
		case value == "true" || value == "applicationdefault" || value == "computeengine":
			keysWithheld = false
		}
	}
	_, hasID := holder.setting("access_key_id")
	_, hasSecret := holder.setting("secret_access_key")
	wanted := map[string]bool{"access_key_id": !hasID, "secret_access_key": !hasSecret}
	if scheme == "gs://" {
		wanted = map[string]bool{"service_account_json": true}
	}
	for _, declared := range spec.properties {
		if wanted[declared.Name] && (keysWithheld || hasID != hasSecret) {
			holder.settings = append(holder.settings, setting{key: declared.Name, value: c.value(holder, declared, export.Property{})})
			c.report.note(holder.name, "NiFi exports no keys, so those of these credentials are parameters. "+
				"To use the machine's own credentials, give them as empty with --param NAME=.")
		}
	}
	return holder
}
