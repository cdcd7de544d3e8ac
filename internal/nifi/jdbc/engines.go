package jdbc

import (
	"cmp"
	"regexp"
	"strings"
)

// These options change neither who can read the connection nor what a value means here.
const (
	postgresTuning = `adaptivefetch assumeminserverversion autosave binarytransfer cancelsignaltimeout defaultrowfetchsize
		hostrecheckseconds loadbalancehosts loggerfile loggerlevel logintimeout loglevel logunclosedconnections preferquerymode
		preparedstatementcachequeries preparedstatementcachesizemib preparethreshold protocolversion receivebuffersize
		rewritebatchedinserts sendbuffersize sockettimeout stringtype tcpkeepalive tcpnodelay`
	mysqlTuning = `allowloadlocalinfile allowmultiqueries allowpublickeyretrieval autoreconnect cacheprepstmts cacheresultsetmetadata
		cacheserverconfiguration connecttimeout defaultfetchsize elidesetautocommits failoverreadonly maintaintimestats maxallowedpacket
		maxreconnects nullcatalogmeanscurrent nullnamepatternmatchesall prepstmtcachesize prepstmtcachesqllimit rewritebatchedstatements sockettimeout
		tcpkeepalive usebulkstmts usecompression usecursorfetch usejdbccomplianttimezoneshift uselegacydatetimecode
		uselocalsessionstate uselocaltransactionstate useserverprepstmts useunicode`
	sqlServerTuning = `cancelquerytimeout connectretrycount connectretryinterval disablestatementpooling locktimeout logintimeout
		multisubnetfailover packetsize querytimeout responsebuffering selectmethod sendstringparametersasunicode sendtimeasdatetime
		sockettimeout statementpoolingcachesize usebulkcopyforbatchinsert usecursors workstationid`
	oracleTuning = `connect_timeout defaultbatchvalue defaultrowprefetch enable expire_time failover load_balance oracle.jdbc.readtimeout
		oracle.net.connect_timeout retry_count retry_delay sdu transport_connect_timeout v$session.program`
	sqliteTuning = `busy_timeout cache_size journal_mode shared_cache synchronous temp_store transaction_mode`
)

func (t *translator) postgres(text string) string {
	if cutInLogin(text) {
		return t.malformed()
	}
	address := t.cutQuery(text)
	if !strings.HasPrefix(address, "//") {
		address = "///" + strings.TrimPrefix(address, "/")
	}
	hosts, database, ok := t.cutAddress(address)
	if !ok {
		return t.malformed()
	}
	mode := t.takeIf("sslmode", "disable", "allow", "prefer", "require", "verify-ca", "verify-full")
	if ssl, given := t.options["ssl"]; given && !strings.EqualFold(ssl.value, "false") {
		mode = cmp.Or(mode, "verify-full")
	}
	t.take("ssl")
	if t.takeIf("sslfactory", "org.postgresql.ssl.nonvalidatingfactory") != "" && strings.HasPrefix(mode, "verify") {
		mode = "require"
	}
	t.set("sslmode", mode)
	// Checking the URL reads this file, which must come to an end.
	if !device.MatchString(t.options["sslrootcert"].value) {
		t.set("sslrootcert", t.take("sslrootcert"))
	}
	t.set("search_path", t.take("currentschema"))
	t.set("application_name", t.take("applicationname"))
	t.set("connect_timeout", t.take("connecttimeout"))
	t.set("options", t.take("options"))
	t.choose("readonly", "default_transaction_read_only", map[string]string{"true": "on", "false": ""})
	t.choose("targetservertype", "target_session_attrs", map[string]string{
		"any": "", "primary": "read-write", "master": "read-write", "secondary": "read-only", "slave": "read-only",
		"prefersecondary": "prefer-standby", "preferslave": "prefer-standby",
	})
	t.takeIf("gssencmode", "disable", "allow", "prefer")
	return "postgres://" + strings.Join(hosts, ",") + path(database)
}

var device = regexp.MustCompile(`(^|/)(dev|proc|sys)/`)

func (t *translator) mysql(scheme, text string) string {
	if cutInLogin(text) {
		return t.malformed()
	}
	address := t.cutQuery(text)
	mode, rest, _ := strings.Cut(address, "//")
	hosts, database, ok := t.cutAddress("//" + rest)
	if !ok || !strings.Contains(address, "//") {
		return t.malformed()
	}
	if mode != "" || len(hosts) > 1 {
		t.problem("the JDBC URL asks for failover between hosts, and only the first host is kept")
	}
	t.mysqlTLS(scheme == "mariadb")
	t.set("socket", t.take("localsocket"))
	t.takeIf("characterencoding", "utf8", "utf-8", "utf8mb4")
	t.takeIf("charactersetresults", "utf8", "utf-8", "utf8mb4")
	t.takeIf("servertimezone", "utc", "gmt", "etc/utc")
	t.takeIf("connectiontimezone", "utc", "gmt", "etc/utc")
	t.takeIf("zerodatetimebehavior", "exception")
	if t.takeIf("zerodatetimebehavior", "converttonull", "convert_to_null") != "" {
		t.problem("the JDBC option zeroDateTimeBehavior made zero dates NULL, and here they are read as they are; " +
			"give PutDatabaseRecord the rule zero-date=null")
	}
	t.takeIf("tinyint1isbit", "false")
	return scheme + "://" + hosts[0] + path(database)
}

// mysqlTLS reads the options of both drivers: with useSSL, MariaDB's checks the certificate and MySQL's does not.
func (t *translator) mysqlTLS(mariaDB bool) {
	use, require := t.takeIf("usessl", "true", "false"), t.takeIf("requiressl", "true", "false")
	verify, trust := t.takeIf("verifyservercertificate", "true", "false"), t.takeIf("trustservercertificate", "true", "false")
	switch {
	case use == "false":
		t.set("tls", "false")
	case verify == "true" || mariaDB && use == "true" && trust != "true":
		t.set("tls", "true")
	case use == "true" || require == "true":
		t.set("tls", "skip-verify")
	}
	t.choose("sslmode", "tls", map[string]string{
		"disabled": "false", "disable": "false", "preferred": "preferred", "required": "skip-verify", "trust": "skip-verify",
		"verify_ca": "true", "verify-ca": "true", "verify_identity": "true", "verify-full": "true",
	})
	if file := t.options["serversslcert"].value; t.query.Get("tls") == "true" && !strings.ContainsAny(file, ":\n") {
		t.CAFile = t.take("serversslcert")
	}
}

// sqlServerOption is ";name=value", where a value in braces may hold semicolons.
var sqlServerOption = regexp.MustCompile(`;([^=;]*)(?:=\s*(?:\{((?:[^}]|\}\})*)\}\s*|([^;]*)))?`)

func (t *translator) sqlServer(text string, jtds bool) string {
	address, _, _ := strings.Cut(text, ";")
	for _, match := range sqlServerOption.FindAllStringSubmatch(text[len(address):], -1) {
		t.add(match[1], strings.ReplaceAll(match[2], "}}", "}")+strings.TrimSpace(match[3]))
	}
	address, ok := strings.CutPrefix(address, "//")
	address, database, _ := strings.Cut(address, "/")
	host, port := address, ""
	if at := strings.LastIndexByte(address, ':'); at > strings.LastIndexByte(address, ']') {
		host, port = address[:at], address[at+1:]
	}
	host, instance, _ := strings.Cut(host, `\`)
	host = cmp.Or(t.take("servername"), host, "localhost")
	if port = cmp.Or(t.take("portnumber"), t.take("port"), port); port != "" {
		host += ":" + port
	}
	if !ok || !hostAndPort.MatchString(host) || strings.ContainsAny(database, "@?=") {
		return t.malformed()
	}
	t.set("instance", cmp.Or(t.take("instancename"), t.take("instance"), instance))
	t.set("app name", cmp.Or(t.take("applicationname"), t.take("appname")))
	t.choose("applicationintent", "applicationintent", map[string]string{"readonly": "ReadOnly", "readwrite": ""})
	t.takeIf("integratedsecurity", "false")
	t.takeIf("authentication", "sqlpassword", "notspecified")
	t.sqlServerTLS(jtds)
	return "sqlserver://" + host + path(cmp.Or(t.take("databasename"), t.take("database"), database, "master"))
}

func (t *translator) sqlServerTLS(jtds bool) {
	encrypt := t.takeIf("encrypt", "true", "mandatory", "yes", "strict", "false", "optional", "no")
	trusts := t.takeIf("trustservercertificate", "true", "false") == "true"
	if jtds {
		ssl := t.takeIf("ssl", "off", "request", "require", "authenticate")
		encrypt, trusts = cmp.Or(map[string]string{"require": "true", "authenticate": "true"}[ssl], "false"), ssl == "require"
	}
	name, file := t.take("hostnameincertificate"), t.take("servercertificate")
	switch encrypt {
	case "false", "optional", "no":
		return
	case "":
		t.Notes = append(t.Notes, "The JDBC URL does not say whether to encrypt, so TLS is required, as by Microsoft's driver since 10.2. "+
			"Write encrypt=optional in the URL to relax that.")
	}
	if t.set("encrypt", "true"); encrypt == "strict" {
		t.set("encrypt", encrypt)
	} else if trusts {
		t.set("trustservercertificate", "true")
		return
	}
	// A wildcard is the certificate's own spelling of the host's name.
	if !strings.HasPrefix(name, "*.") {
		t.set("hostnameincertificate", name)
	}
	t.set("certificate", file)
}

var (
	oracleLogin   = regexp.MustCompile(`(?is)^(?:thin|oci8?):(?:([^/@]*)/(?:"([^"]*)"|(.*)))?@(.*)$`)
	oracleSID     = regexp.MustCompile(`^(?://)?([^/:]+:\w+):([\w.$-]+)$`)
	oracleService = regexp.MustCompile(`(?i)^(?:(tcps?):)?(?://)?([^/]+)/([\w.$-]+)(?::(?:dedicated|shared))?(?:/([\w.$-]+))?$`)
	oraclePair    = regexp.MustCompile(`\(\s*(\w+)\s*=\s*("[^"]*"|[^()]*?)\s*\)`)
)

func (t *translator) oracle(text string) string {
	login := oracleLogin.FindStringSubmatch(text)
	if login == nil || strings.Contains(login[1], ":") {
		return t.malformed()
	}
	t.User, t.Password = login[1], login[2]+login[3]
	address := strings.TrimSpace(t.cutQuery(login[4]))
	var protocol, host, service string
	if match := oracleSID.FindStringSubmatch(address); match != nil {
		host = match[1]
		t.set("sid", match[2])
	} else if match := oracleService.FindStringSubmatch(address); match != nil {
		protocol, host, service = match[1], match[2], match[3]
		t.set("instance", match[4])
	} else if strings.HasPrefix(address, "(") {
		protocol, host, service = t.oracleDescriptor(address)
	} else {
		t.problem("the JDBC URL names an alias of tnsnames.ora or a directory; give the host and the service")
		return ""
	}
	if !hostAndPort.MatchString(host) {
		return t.malformed()
	}
	if strings.EqualFold(protocol, "tcps") {
		t.set("tls", "true")
		t.set("wallet", cmp.Or(t.take("wallet_location"), t.take("my_wallet_directory")))
		t.takeIf("ssl_server_dn_match", "yes", "true", "on")
	}
	t.set("encryption", t.takeIf("oracle.net.encryption_client", "required", "requested", "accepted", "rejected"))
	return "oracle://" + host + strings.TrimSuffix(path(service), "/")
}

func (t *translator) oracleDescriptor(descriptor string) (protocol, host, service string) {
	for _, pair := range oraclePair.FindAllStringSubmatch(descriptor, -1) {
		if _, repeated := t.options[strings.ToLower(pair[1])]; !repeated {
			t.add(pair[1], strings.Trim(pair[2], `"`))
		} else if strings.EqualFold(pair[1], "host") {
			t.problem("the JDBC URL asks for failover between hosts, and only the first host is kept")
		}
	}
	t.takeIf("server", "dedicated", "shared")
	t.set("sid", t.take("sid"))
	t.set("instance", t.take("instance_name"))
	return t.takeIf("protocol", "tcp", "tcps"), t.take("host") + ":" + cmp.Or(t.take("port"), "1521"), t.take("service_name")
}

func (t *translator) sqlite(text string) string {
	file := strings.TrimPrefix(t.cutQuery(text), "file:")
	if file == "" || file[0] == ':' {
		t.problem("a SQLite database must be a file, not in memory or in a jar")
		return ""
	}
	return "sqlite:" + file
}
