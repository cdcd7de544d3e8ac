package nifi

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/nifi/export"
)

// convertRequest moves a secret URL, and the first secret header, to the properties that may hold secrets.
func (c *converter) convertRequest(n *component, properties *given) map[string]string {
	ready := map[string]string{}
	isSecret := func(property export.Property) bool {
		value := c.withParameters(n, property.Value)
		return !strings.Contains(value, "${") && (property.Sensitive || holdsPassword(value) || isPassword(property.Key, value) ||
			slices.ContainsFunc(c.parameters.in(value), func(p *parameter) bool { return p.sensitive }))
	}
	if url := properties.declared["http_url"]; url.Set && isSecret(url) {
		ready["http_url"], ready["secret_url"] = "", c.value(n, *n.spec.find("secret_url"), url)
	}
	at := slices.IndexFunc(properties.others, func(header export.Property) bool {
		return !header.Fixed && (header.Set || header.Dynamic) && !strings.ContainsAny(header.Key, " :") && isSecret(header)
	})
	if at < 0 || properties.declared["request_username"].Value != "" {
		return ready
	}
	header := properties.others[at]
	properties.others = slices.Delete(properties.others, at, at+1)
	ready["request_authorization"] = c.value(n, *n.spec.find("request_authorization"), header)
	if !strings.EqualFold(header.Key, "Authorization") {
		ready["request_authorization_header"] = plainText(header.Key)
	}
	return ready
}
