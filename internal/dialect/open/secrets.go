package open

import (
	neturl "net/url"
	"regexp"
	"slices"
	"strings"
)

// These are the parameters that hold no secret. Some name a file that does.
var (
	mysqlHarmless     = strings.Fields("socket tls")
	oracleHarmless    = strings.Fields("sid instance schema wallet tls encryption lob_fetch policies")
	sqlServerHarmless = []string{
		"database", "instance", "encrypt", "trustservercertificate", "certificate", "hostnameincertificate", "applicationintent", "app name",
	}
	// PostgreSQL takes any other name for a setting of the session, and an application's own may hold a key.
	postgresHarmless = strings.Fields(`
		host port dbname database user passfile service servicefile connect_timeout target_session_attrs options
		ssl sslmode sslkey sslcert sslcertmode sslrootcert sslnegotiation sslsni sslcompression
		gssencmode krbspn krbsrvname channel_binding require_auth min_protocol_version max_protocol_version
		keepalives keepalives_count keepalives_idle keepalives_interval tcp_user_timeout
		application_name fallback_application_name client_encoding datestyle intervalstyle timezone
		search_path role session_replication_role row_security synchronous_commit
		default_transaction_read_only default_transaction_isolation default_tablespace temp_tablespaces
		statement_timeout lock_timeout transaction_timeout idle_in_transaction_session_timeout idle_session_timeout
		work_mem maintenance_work_mem temp_buffers jit max_parallel_workers_per_gather endpoint`)
)

// WithoutSecrets returns a URL with no password, and with only the parameters
// that are known to hold no secret. Whole says that nothing was removed. A
// malformed URL gives "".
func WithoutSecrets(url string) (public string, whole bool) {
	if Check(url) != nil {
		return "", false
	}
	e, _, _ := find(url)
	if indirect, _ := isIndirect(url); indirect || e.file {
		return url, true
	}
	scheme, login, address := splitLogin(url)
	user, password, _ := strings.Cut(login, ":")
	address, query, _ := strings.Cut(address, "?")
	kept := e.harmlessParameters(query)
	if password == "" && kept == strings.Trim(query, "&") {
		return url, true
	}
	if user != "" {
		address = user + "@" + address
	}
	if kept != "" {
		address += "?" + kept
	}
	return scheme + address, false
}

// harmlessParameters leaves what it keeps as it was spelled, since the dialects read "+" differently.
func (e engine) harmlessParameters(query string) string {
	var kept []string
	for parameter := range strings.SplitSeq(strings.Trim(query, "&"), "&") {
		spelled, value, _ := strings.Cut(parameter, "=")
		name, _ := neturl.QueryUnescape(spelled)
		switch name = strings.ToLower(strings.TrimSpace(name)); {
		case name == "options" && e.isHarmless(name):
			if value = e.harmlessSwitches(value); value != "" {
				kept = append(kept, spelled+"="+value)
			}
		case parameter == "" || e.isHarmless(name):
			kept = append(kept, parameter)
		}
	}
	return strings.Trim(strings.Join(kept, "&"), "&")
}

func (e engine) isHarmless(name string) bool { return slices.Contains(e.harmless, name) }

// serverSwitch is one of PostgreSQL's options: -c NAME=VALUE or --NAME=VALUE, in which a backslash escapes.
var serverSwitch = regexp.MustCompile(`(?s)(?:-c\s*|--)?((?:\\.|[^\s\\])+)`)

func (e engine) harmlessSwitches(escaped string) string {
	text, _ := neturl.PathUnescape(escaped)
	var kept []string
	switches := serverSwitch.FindAllStringSubmatch(text, -1)
	for _, found := range switches {
		name, _, _ := strings.Cut(found[1], "=")
		if name = strings.ToLower(strings.ReplaceAll(name, "-", "_")); name != "options" && e.isHarmless(name) {
			kept = append(kept, found[0])
		}
	}
	if len(kept) == len(switches) {
		return escaped
	}
	return escape(strings.Join(kept, " "))
}
