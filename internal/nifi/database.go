package nifi

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/internal/nifi/jdbc"
)

const (
	databaseType = "Database"
	urlWithLogin = "The database's URL, with its user and password."
)

var driverKey = regexp.MustCompile(`(?i)^(database|hikaricp)[- ]driver[- ](class ?name|location)`)

// convertDatabase returns the properties that say where a database is, as parameters.
func (c *converter) convertDatabase(n *component, properties *given) map[string]string {
	text := func(property export.Property) string { return c.respell(n, flow.Property{}, property) }
	url, user, password := text(properties.declared["url"]), text(properties.declared["user"]), text(properties.declared["password"])
	options := map[string]string{}
	// NiFi gives the driver the properties that the user named.
	properties.others = slices.DeleteFunc(properties.others, func(property export.Property) bool {
		if driverKey.MatchString(property.Key) {
			return true // the drivers are built in
		}
		name, sensitive := strings.CutPrefix(property.Key, "SENSITIVE.")
		if property.Fixed || !property.Set && !sensitive || strings.ContainsAny(name, " -") || c.serviceByID[property.Value] != nil {
			return false
		}
		if options[name] = text(property); sensitive || property.Sensitive || passwordName.MatchString(name) {
			options[name] = cmp.Or(options[name], "unset")
			c.withholdIn(options[name])
		}
		return true
	})

	var translation jdbc.Translation
	if url != "" {
		translation = c.translate(n, url, options)
	} else if len(options) > 0 {
		n.marks.add("the export has no URL for the driver's properties: %s", title(strings.Join(slices.Sorted(maps.Keys(options)), ", ")))
	}
	user, password = cmp.Or(user, translation.User), cmp.Or(password, translation.Password)
	c.parameters.remember(translation.Password)
	ready := map[string]string{"url": translation.URL, "user": "", "password": "", "tls_ca_file": translation.CAFile}
	hasLogin := (user+password+translation.URL != "") && !strings.HasPrefix(translation.URL, "sqlite:")
	switch {
	case translation.URL == "":
		p := c.urlParameter(n, url)
		if p.description = urlWithLogin; hasLogin {
			p.description = "The database's URL."
		}
		if resolved, known := c.parameters.resolve(url); known && len(translation.Problems) > 0 {
			// The rest of a URL that is not understood may hold a password in any form.
			address, _, _ := strings.Cut(strings.NewReplacer("?", ";", "(", ";", " ", ";").Replace(resolved), ";")
			if !strings.Contains(resolved, "@") && !strings.Contains(address, "=") {
				p.description += " In NiFi it began " + address
			}
		}
		p.hasValue, p.sensitive, ready["url"] = false, true, p.reference()
	case len(c.parameters.in(translation.URL)) == 0:
		p := c.urlParameter(n, url)
		p.value, _ = c.parameters.resolve(translation.URL)
		p.hasValue, p.withheld, ready["url"] = true, false, p.reference()
	}
	if hasLogin {
		ready["user"], ready["password"] = c.asParameter(n, "user", user), c.secret(n, "password", password)
	}
	if strings.Contains(ready["user"]+ready["password"], "${") {
		n.marks.add("user and password take no Expression Language here; write a value or a parameter")
	}
	return ready
}

func (c *converter) withholdIn(text string) {
	for _, p := range c.parameters.in(text) {
		c.parameters.withhold(p)
	}
}

// urlParameter takes the place of a parameter that held the whole JDBC URL.
func (c *converter) urlParameter(n *component, url string) *parameter {
	old := c.parameters.sole(url)
	if old == nil {
		return c.parameters.add(n.name+"_url", "", parameter{})
	}
	if !old.hasValue || old.sensitive {
		c.report.note(old.name, "These parameters held JDBC URLs. Give them in Levada's form, such as postgres://HOST:5432/DATABASE.")
		return old
	}
	old.superseded = true
	return c.parameters.add(n.name+"_url", "", parameter{description: old.description})
}

// asParameter makes a parameter of a value that has none.
func (c *converter) asParameter(n *component, key, value string) string {
	if len(c.parameters.in(value)) > 0 {
		return value
	}
	plain, _ := c.parameters.resolve(value)
	p := c.parameters.add(n.name+"_"+key, "", parameter{value: plain, hasValue: plain != ""})
	c.parameters.giveEnv(p)
	return p.reference()
}

// translate keeps the parameters of a URL where they stand for a host, a port or
// a name. One that holds more of it, such as the options, is written out.
func (c *converter) translate(n *component, url string, options map[string]string) jdbc.Translation {
	if strings.Contains(url, "${") {
		n.marks.add("the URL is worked out by an expression; give the result")
		return jdbc.Translation{}
	}
	replacePasswords(url, passwordsInValues, func(password string) string { c.withholdIn(password); return "" })
	var pairs []string
	token := func(p *parameter) string {
		word := fmt.Sprintf("x%dxtokenx", slices.Index(c.parameters.list, p))
		pairs = append(pairs, word, p.reference())
		return word
	}
	attempt := func(value func(*parameter) string) jdbc.Translation {
		expanded := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(options)) {
			expanded[name] = c.parameters.expand(options[name], value)
		}
		t := jdbc.Translate(c.parameters.expand(url, value), expanded)
		for _, text := range []*string{&t.URL, &t.User, &t.Password, &t.CAFile} {
			*text = strings.NewReplacer(pairs...).Replace(hashesAndBrace.ReplaceAllString(*text, "$1$1{"))
		}
		return t
	}
	kept := attempt(token)
	c.withholdIn(kept.Password)
	translation := attempt(func(p *parameter) string {
		if !p.hasValue || p.sensitive {
			return token(p)
		}
		return p.value
	})
	resolved := func(text string) string { plain, _ := c.parameters.resolve(text); return plain }
	if kept.URL != "" && resolved(kept.URL) == resolved(translation.URL) && slices.Equal(kept.Problems, translation.Problems) {
		translation.URL, translation.User = kept.URL, cmp.Or(kept.User, translation.User)
	}
	translation.Password = cmp.Or(kept.Password, translation.Password)
	if p := c.parameters.sole(url); p != nil && (!p.hasValue || p.sensitive) {
		translation.Problems = nil // whoever fills it in writes our form
	}
	for _, problem := range translation.Problems {
		n.marks.add("%s", problem)
	}
	for _, note := range translation.Notes {
		c.report.note(n.name, "%s", note)
	}
	if len(translation.Ignored) > 0 {
		c.report.leaveOut(n.name+" ("+strings.Join(translation.Ignored, ", ")+")", "JDBC options that only tune the driver.")
	}
	return translation
}
