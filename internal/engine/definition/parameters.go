package definition

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/text/secret"
	"github.com/levada-flow/levada/internal/text/spelling"
)

const (
	parameterName      = `[\pL\pM\pN_.-](?:[\pL\pM\pN_. -]*[\pL\pM\pN_.-])?`
	parameterReference = `\s*(?:(` + parameterName + `)|'(` + parameterName + `)'|"(` + parameterName + `)")\s*`
)

var (
	validParameterName = regexp.MustCompile(`^` + parameterName + `$`)
	referenceRest      = regexp.MustCompile(`^` + parameterReference + `\}`)
)

type parameter struct {
	// fallback is nil where the file gives no default.
	fallback  *string
	env, file *string
	secret    bool

	value string
	known bool
}

// verbatim is text in which a parameter is not filled in.
func verbatim(into **string) form {
	return form{scalarSchema, func(d *decoder, at place) {
		if *into != nil {
			d.fail(at.atKey(), "default and value are the same setting; keep one")
		} else if d.is(at, scalarNode) {
			*into = &at.text
		}
	}}
}

func parameterFields(p *parameter) []field {
	return []field{
		{"default", "The value when no other source has one.", verbatim(&p.fallback)},
		{"value", "Another spelling of default.", verbatim(&p.fallback)},
		{"env", "An environment variable that holds the value.", verbatim(&p.env)},
		{"file", "A file that holds the value, relative to the flow file.", verbatim(&p.file)},
		{"secret", "Keeps the value out of logs, and allows it only in secret properties.", boolean(&p.secret)},
		{"description", "A note for people.", ignored},
	}
}

func (d *decoder) readParameters(at place) {
	parameters := map[string]*parameter{}
	for _, member := range d.entries(at) {
		p, problemsBefore := &parameter{}, len(d.diagnostics)
		parameters[member.name()], d.parameterNames = p, append(d.parameterNames, member.name())
		if member.kind == mappingNode {
			d.readFields(member, parameterFields(p))
		} else {
			verbatim(&p.fallback).read(d, member)
		}
		if !validParameterName.MatchString(member.name()) {
			d.fail(member.atKey(), `a parameter's name has only letters, digits, "_", "-", "." and inner spaces`)
		}
		// A declaration with a mistake in it may have been meant to be secret.
		faulty := len(d.diagnostics) > problemsBefore || member.kind == brokenNode
		if p.secret || faulty && p.fallback != nil {
			d.hide(member.node)
		}
		if !faulty {
			d.resolve(member, p)
		}
		if p.known && secret.IsEncrypted(p.value) {
			p.secret = true
			p.value, p.known = d.decrypt(member.atKey(), p.value)
		}
		if p.secret && p.value != "" {
			d.secrets = append(d.secrets, p.value)
		}
	}
	d.parameters = parameters
}

// resolve takes the value from the first source that has one.
func (d *decoder) resolve(at place, p *parameter) {
	if p.value, p.known = d.Parameters[at.name()]; p.known {
		return
	}
	var fixes []string
	if p.env != nil {
		// An empty variable is usually a script's mistake, so it counts as unset.
		if p.value = os.Getenv(*p.env); p.value != "" {
			if p.known = true; d.Variables != nil {
				d.Variables[p.value] = *p.env
			}
			return
		}
		fixes = append(fixes, "set the environment variable "+*p.env)
	}
	if p.file != nil {
		path := *p.file
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(d.file), path)
		}
		content, err := d.readValue(path)
		switch {
		case err == nil:
			p.value, p.known = strings.TrimRight(content, "\r\n"), true
			return
		case !errors.Is(err, fs.ErrNotExist):
			d.report(at.key.position, at.path, d.AllowUnset, fmt.Sprintf("read %s: %v", path, err))
			return
		}
		fixes = append(fixes, "write it to the file "+path)
	}
	if p.fallback != nil {
		p.value, p.known = *p.fallback, true
		return
	}
	fixes = append(fixes, "give it with --param")
	d.report(at.key.position, at.path, d.AllowUnset, "the parameter has no value; "+strings.Join(fixes, ", or "))
}

func (d *decoder) readValue(path string) (string, error) {
	if content, kept := d.Piped[path]; kept {
		return content, nil
	}
	info, unknown := os.Stat(path)
	content, err := readText(path)
	if unknown == nil && err == nil && !info.Mode().IsRegular() && d.Piped != nil {
		d.Piped[path] = content
	}
	return content, err
}

func (d *decoder) checkGivenParameters() {
	for _, name := range slices.Sorted(maps.Keys(d.Parameters)) {
		if d.parameters[name] == nil && !d.doubtful["parameters"] {
			d.report(position{}, nil, false, fmt.Sprintf("a value is given for %s, which is not a parameter of this flow%s", spelling.Quote(name), d.parameterHint(name)))
		}
	}
}

func (d *decoder) parameterHint(name string) string {
	if closest := spelling.Closest(name, d.parameterNames); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return "; declare it under parameters"
}

// use is the kind of value that a parameter is filled into.
type use uint8

const (
	plainUse use = iota
	expressionUse
	secretUse
)

// expand fills in the parameters of a scalar. Their values are not expanded again.
func (d *decoder) expand(at place, use use) (string, bool) {
	result, lacking := expression.Splicer{Plain: use != expressionUse}, map[string]bool{}
	rest := at.text
	for {
		before, after, found := strings.Cut(rest, "#{")
		if !found {
			result.Source(rest)
			break
		}
		// In a run of # before a brace, each pair is one plain #.
		earlier := len(before) - len(strings.TrimRight(before, "#"))
		result.Source(before[:len(before)-earlier/2])
		if rest = after; earlier%2 == 1 {
			result.Source("{")
			continue
		}
		match := referenceRest.FindStringSubmatch(rest)
		if match == nil {
			d.fail(at, "#{ starts a parameter, as in #{name}; write ##{ for a plain #{")
			return "", false
		}
		name := match[1] + match[2] + match[3]
		if rest = rest[len(match[0]):]; lacking[name] {
			continue
		}
		value, ok := d.lookUp(at, name, use)
		if !ok {
			lacking[name] = true
		}
		if d.expanded += len(value); d.expanded > maxExpanded {
			d.fail(at, "with its parameters filled in, the flow exceeds %d MiB", maxExpanded>>20)
			return "", false
		}
		result.Value(value)
	}
	if len(lacking) > 0 {
		d.doubt(at)
		return "", false
	}
	return result.String(), true
}

func (d *decoder) lookUp(at place, name string, use use) (string, bool) {
	switch p := d.parameters[name]; {
	case p == nil && d.doubtful["parameters"]:
	case p == nil:
		d.fail(at, "unknown parameter %s%s", spelling.Quote(name), d.parameterHint(name))
	case p.secret && use != secretUse:
		d.fail(at, "the parameter %q is secret, so only a secret property may use it", name)
	default:
		return p.value, p.known
	}
	return "", false
}
