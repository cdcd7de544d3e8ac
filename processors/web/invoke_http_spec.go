package web

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func init() { specs = append(specs, invokeHTTPSpec) }

const (
	httpError        = "invokehttp.error"
	exceptionMessage = "invokehttp.java.exception.message"
	errorBody        = "invokehttp.response.body"
	bodyAttribute    = "response_body_attribute_name"
	bodyAttributeMax = "response_body_attribute_size"
	headerPattern    = "request_header_attributes_pattern"
	formField        = "post:form:"
	maxBodyAttribute = 64 << 10
)

func switchOf(name, byDefault, description string, aliases ...string) flow.Property {
	return flow.Property{Name: name, Aliases: aliases, Type: flow.Boolean, Default: byDefault, Description: description}
}

func timeOf(name, byDefault, description string, aliases ...string) flow.Property {
	return flow.Property{Name: name, Aliases: aliases, Type: flow.Duration, Default: byDefault, Description: description}
}

var invokeHTTPSpec = flow.ProcessorSpec{
	Type:    "InvokeHTTP",
	Summary: "Sends an HTTP request for each flowfile, or at each firing, and passes on the response.",
	Description: "Delivery is at least once: after a kill or a time-out the request is sent again, with the same `Idempotency-Key` header. " +
		"Bodies are streamed both ways. See [HTTP](reference/files.md#http).",
	Example: "http_url: https://api.example.com/orders\nAccept: application/json\ntotal_timeout: 2m",
	NiFi: flow.NiFi{
		Types: []string{"InvokeHTTP"},
		Differences: []string{
			"After a time-out or a network fault the flowfile waits and is tried again, and goes to failure only when its attempts are spent.",
			"A response is limited to 1 GiB and an exchange to an hour, unless maximum_response_size and total_timeout say otherwise.",
			"A successful response that is too long for response_body_attribute_size goes to failure; NiFi cuts it.",
			"URLs in attributes have no password and no query values, and response headers are spelled as in Content-Type.",
			"A redirect that would drop the request's body, or leave HTTPS, is not followed, and another host gets none of your headers.",
			"A request for a flowfile has an Idempotency-Key header, and a header with no value is not sent.",
			"TLS is set by ca_file and the proxy by the environment; there is no OAuth 2, digest authentication, cookie store or client certificate.",
		},
	},
	Input: flow.InputOptional, Ingests: true,
	Properties: slices.Concat(requestProperties, connectionProperties, responseProperties, needlessProperties),
	Dynamic: &flow.Property{
		Name: "*", Expression: true,
		Description: "A header, which is left out if its value is empty. A name such as post:form:title is a field of a multipart form.",
	},
	Relationships: []flow.Relationship{
		{Name: "original", Description: "The input, after a 2xx status."},
		{Name: "response", Description: "The body of a 2xx response, with the input's attributes and one for each header."},
		{Name: "retry", Role: flow.Failure, Description: "The input, after a 5xx status."},
		{Name: "no_retry", Role: flow.Failure, Description: "The input, after any other status."},
		{Name: "failure", Role: flow.Exhausted, Description: "An input whose request or response is refused, or whose server has not answered in any attempt."},
	},
	Attributes: []flow.Attribute{
		{Name: "invokehttp.status.code", Description: "The status, such as 404."},
		{Name: "invokehttp.status.message", Description: "Its text, such as Not Found."},
		{Name: "invokehttp.request.url", Description: "The URL, without its secrets."},
		{Name: "invokehttp.response.url", Description: "The same, after redirects."},
		{Name: "invokehttp.request.duration", Description: "The milliseconds that the exchange took."},
		{Name: "invokehttp.tx.id", Description: "The same on an input and its response."},
		{Name: "invokehttp.remote.dn", Description: "The subject of the server's certificate, with the response's headers."},
		{Name: errorBody, Description: "The start of the body, on an input whose status is not 2xx."},
		{Name: "mime.type", Description: "The response's Content-Type."},
		{Name: "filename", Description: "On the response, the last part of the URL's path, if that strategy is chosen."},
		{Name: httpError, Description: "Why an input went to retry, no_retry or failure."},
		{Name: exceptionMessage, Description: "The same for a refused request or response, under NiFi's name."},
	},
	Check: checkInvokeHTTP,
	New:   newInvoker,
}

var requestProperties = []flow.Property{
	{Name: "http_url", Aliases: []string{"Remote URL"}, Expression: true, Subject: true, Description: "An http or https URL. Pass attributes through urlEncode()."},
	{Name: "secret_url", Secret: true, Description: "In place of http_url, for a URL that is itself a secret, such as a webhook's."},
	{Name: "secret_query", Secret: true, Description: "Added to the URL's query, as in key=VALUE."},
	{Name: "http_method", Default: "GET", Required: true, Expression: true, Description: "The method. POST, PUT and PATCH send the flowfile's content."},
	{Name: "request_username", Aliases: []string{"Basic Authentication Username"}, Description: "The user, for basic authentication."},
	{Name: "request_password", Aliases: []string{"Basic Authentication Password"}, Secret: true, Description: "That user's password."},
	{Name: "request_bearer_token", Secret: true, Description: "A token, sent as Authorization: Bearer TOKEN."},
	{Name: "request_authorization", Secret: true, Description: "The whole value of the header that request_authorization_header names."},
	{Name: "request_authorization_header", Default: "Authorization", Description: "The header for request_authorization, such as X-API-Key."},
	switchOf("request_body_enabled", "true", "Whether POST, PUT and PATCH send the content.", "send-message-body"),
	{
		Name: "request_content_type", Aliases: []string{"Content-Type"}, Default: "${mime.type}", Expression: true,
		Description: "The type of the content. If it is empty, application/octet-stream.",
	},
	{
		Name: "request_content_encoding", Aliases: []string{"Content-Encoding"}, Type: flow.Choice, Choices: []string{"disabled", "gzip"}, Default: "disabled",
		Description: "Whether the body is compressed.",
	},
	switchOf("request_chunked_transfer_encoding_enabled", "false", "Sends the body without its length.", "Use Chunked Encoding"),
	{
		Name: "request_multipart_form_data_name", Aliases: []string{"form-body-form-name"}, Expression: true,
		Description: "Sends the content as the field of this name in a multipart form.",
	},
	switchOf("request_multipart_form_data_filename_enabled", "true", "Gives that field the flowfile's filename.", "set-form-filename"),
	switchOf("request_date_header_enabled", "true", "Sends a Date header.", "Include Date Header"),
	{Name: headerPattern, Aliases: []string{"Attributes to Send"}, Description: "A regular expression. Attributes whose whole name matches are sent as headers."},
	{Name: "request_user_agent", Aliases: []string{"Useragent"}, Default: "Levada", Expression: true, Description: "The User-Agent header."},
	switchOf("request_failure_penalization_enabled", "false", "Penalizes an input that goes to no_retry.", `Penalize on "No Retry"`),
}

var connectionProperties = []flow.Property{
	timeOf("connection_timeout", "5s", "The limit for connecting, and again for the TLS handshake. For all time-outs, 0s is none.", "Socket Connect Timeout"),
	timeOf("socket_read_timeout", "15s", "The longest wait for the response, or for more of it.", "Read Timeout"),
	timeOf("socket_write_timeout", "15s", "The longest wait for the server to take more of the request."),
	timeOf("total_timeout", "1h", "The limit for a whole exchange, with its redirects and bodies."),
	timeOf("socket_idle_timeout", "5m", "How long an unused connection is kept.", "idle-timeout"),
	{Name: "socket_idle_connections", Aliases: []string{"max-idle-connections"}, Type: flow.Integer, Default: "5", Description: "How many unused connections are kept."},
	switchOf("http_2_disabled", "false", "Uses HTTP/1.1 only.", "HTTP/2 Disabled", "disable-http2"),
	{Name: "ca_file", Description: "A PEM file of the authorities to trust, in place of the system's."},
}

var responseProperties = []flow.Property{
	{Name: "maximum_response_size", Type: flow.Size, Default: "1GiB", Description: "The limit for a response's body, after decompression. 0B is none."},
	switchOf("response_redirects_enabled", "true", "Follows up to 10 redirects.", "Follow Redirects"),
	switchOf("response_generation_required", "false", "Sends a flowfile to response whatever the status.", "Always Output Response"),
	switchOf("response_body_ignored", "false", "Leaves the body unread.", "ignore-response-content"),
	{
		Name: bodyAttribute, Aliases: []string{"Put Response Body In Attribute"}, Expression: true,
		Description: "Puts the body in this attribute of the input, in place of a flowfile to response.",
	},
	{
		Name: bodyAttributeMax, Aliases: []string{"Max Length To Put In Attribute"}, Type: flow.Integer, Default: "256",
		Description: "The most bytes of a body that go in an attribute, up to 65536.",
	},
	switchOf("response_header_request_attributes_enabled", "false", "Sets the response's headers on the input too.", "Add Response Headers to Request"),
	{Name: "response_header_request_attributes_prefix", Expression: true, Description: "Put before the names of those attributes."},
	{
		Name: "response_flowfile_naming_strategy", Aliases: []string{"flow-file-naming-strategy"}, Type: flow.Choice,
		Choices: []string{"random", "url_path"}, Default: "random",
		Description: "With url_path, the response to a GET is named after the URL. Otherwise it has the input's filename, or a random one.",
	},
}

var needlessProperties = []flow.Property{
	{
		Name: "request_digest_authentication_enabled", Aliases: []string{"Digest Authentication"}, Type: flow.Choice, Choices: []string{"false"},
		Needless: true, Description: "Digest authentication is not supported.",
	},
	{
		Name: "response_cookie_strategy", Aliases: []string{"cookie-strategy"}, Type: flow.Choice, Choices: []string{"disabled"},
		Needless: true, Description: "Cookies are not kept.",
	},
	{Name: "response_cache_enabled", Aliases: []string{"use-etag"}, Type: flow.Boolean, Needless: true, Description: "Responses are not cached."},
	{Name: "response_cache_size", Aliases: []string{"etag-max-cache-size"}, Type: flow.Size, Needless: true, Description: "Responses are not cached."},
	{Name: "oauth2_access_token_refresh_strategy", Needless: true, Description: "OAuth 2 is not supported."},
	{Name: "proxy_type", Expression: true, Needless: true, Description: "HTTPS_PROXY and HTTP_PROXY name the proxy."},
}

// unsupportedKeys are NiFi's, folded, and must not pass for headers.
var unsupportedKeys = []string{
	"sslcontextservice", "trustedhostname", "oauth2accesstokenprovider", "requestoauth2accesstokenprovider", "proxyconfigurationservice",
	"proxyhost", "proxyport", "proxyusername", "proxypassword", "invokehttpproxyuser", "invokehttpproxypassword",
}

func checkInvokeHTTP(config flow.Config) (findings []flow.Finding) {
	report := func(property, message string) {
		findings = append(findings, flow.Finding{Property: property, Message: message})
	}
	constant := func(property string) bool {
		return config.Source(property) != "" && !strings.Contains(config.Source(property), "${")
	}
	if config.IsSet("http_url") == config.IsSet("secret_url") {
		report("http_url", "give either http_url or secret_url")
	}
	for _, property := range []string{"http_url", "secret_url"} {
		if _, err := parseURL(config.Text(property)); err != nil && constant(property) {
			report(property, err.Error())
		}
	}
	if method, err := methodOf(config); err != nil && constant("http_method") {
		report("http_method", err.Error())
	} else if config.IsSource() && sendsBody(method) && config.Bool("request_body_enabled") {
		report("http_method", method+" sends a flowfile's content, and nothing is connected to this processor; connect GenerateFlowFile to it")
	}
	ways := slices.DeleteFunc([]string{"request_username", "request_bearer_token", "request_authorization"}, func(p string) bool { return !config.IsSet(p) })
	if len(ways) > 1 {
		report(ways[1], "give only one of "+strings.Join(ways, ", "))
	}
	if config.IsSet("request_password") && !config.IsSet("request_username") {
		report("request_password", "it needs request_username")
	}
	if name, value := authorizationOf(config); !httpguts.ValidHeaderFieldName(name) {
		report("request_authorization_header", "it is not a header's name")
	} else if !httpguts.ValidHeaderFieldValue(value) {
		report(ways[0], "it has a line break or a control character in it")
	}
	if _, err := expression.CompilePattern(config.Text(headerPattern)); err != nil {
		report(headerPattern, err.Error())
	}
	if size := config.Int(bodyAttributeMax); size < 1 || size > maxBodyAttribute {
		report(bodyAttributeMax, "it is from 1 to 65536; take a larger body as the content of response")
	}
	for _, name := range slices.Sorted(maps.Keys(config.Dynamic())) {
		if problem := checkDynamic(config, name); problem != "" {
			report(name, problem)
		}
	}
	return findings
}

func checkDynamic(config flow.Config, name string) string {
	switch {
	case slices.Contains(unsupportedKeys, spelling.Fold(name)):
		return "this setting of NiFi's is not supported; use ca_file for TLS, request_bearer_token for a token, and HTTPS_PROXY for a proxy"
	case strings.HasPrefix(name, formField):
		if config.Bool("request_body_enabled") && !config.IsSet("request_multipart_form_data_name") {
			return "a form needs request_multipart_form_data_name for the content, or request_body_enabled: false"
		}
	case !httpguts.ValidHeaderFieldName(name):
		return "it is neither a property nor a header's name"
	case isFraming(name):
		return "this header is set by the connection; remove it"
	}
	return ""
}
