package open

import (
	neturl "net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

// WithoutPassword returns a URL that means the same once it has the password, and holds no secret.
// It is empty if there is none: the URL is malformed, or has a parameter that may be a secret.
func WithoutPassword(url string) string {
	if Check(url) != nil {
		return ""
	}
	e, _, _ := find(url)
	if indirect, _ := isIndirect(url); indirect || isFile(e) {
		return url
	}
	scheme, login, address := splitLogin(url)
	address, query, _ := strings.Cut(address, "?")
	if user, _, _ := strings.Cut(login, ":"); user != "" {
		address = user + "@" + address
	}
	// They stay as they were spelled, since the dialects read "+" differently.
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		name, _ = neturl.QueryUnescape(name)
		switch name = strings.ToLower(strings.TrimSpace(name)); {
		case parameter == "" || name == "password":
		case !isHarmless(e, name) || name == "options" && !areHarmless(e, value):
			return ""
		default:
			kept = append(kept, parameter)
		}
	}
	return strings.TrimSuffix(scheme+address+"?"+strings.Join(kept, "&"), "?")
}

func isHarmless(e dialect.Engine, name string) bool { return slices.Contains(e.Harmless, name) }

// serverSwitch is one of PostgreSQL's options: -c NAME=VALUE or --NAME=VALUE, in which a backslash escapes.
var serverSwitch = regexp.MustCompile(`(?s)(?:-c\s*|--)?((?:\\.|[^\s\\])+)`)

func areHarmless(e dialect.Engine, switches string) bool {
	text, err := neturl.PathUnescape(switches)
	return err == nil && !slices.ContainsFunc(serverSwitch.FindAllStringSubmatch(text, -1), func(found []string) bool {
		name, _, _ := strings.Cut(found[1], "=")
		name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
		return name == "options" || !isHarmless(e, name)
	})
}
