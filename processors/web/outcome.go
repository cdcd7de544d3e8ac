package web

import (
	"cmp"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors/internal/attrlimit"
)

type attributes = map[string]string

// route changes no flowfile if it returns an error.
func (x *exchange) route(got answer) error {
	status := x.statusOf(got)
	unsuccessful := fmt.Errorf("the server answered %s %s", status["invokehttp.status.code"], status["invokehttp.status.message"])
	if x.input == nil && x.response == nil && !got.succeeded() {
		return unsuccessful
	}
	ofInput, err := x.inputAttributes(got)
	if err != nil {
		return err
	}
	ofResponse := x.responseAttributes(got)
	maps.Copy(ofInput, status)
	maps.Copy(ofResponse, status)
	if err := cmp.Or(attrlimit.Check(x.input, ofInput), attrlimit.Check(x.response, ofResponse)); err != nil {
		return refuse("with the response's, %w", err)
	}
	if x.response != nil {
		x.response.Unset("record.count")
		x.response.Unset("mime.type")
		x.send(x.response, ofResponse, "response")
	}
	switch {
	case x.input == nil && got.succeeded() && x.config.IsSet(bodyAttribute):
		x.send(x.session.Create(nil), ofInput, "original")
	case x.input == nil:
	case got.succeeded():
		x.send(x.input, ofInput, "original")
	default:
		relationship := "no_retry"
		if got.StatusCode/100 == 5 {
			relationship = "retry"
		}
		if relationship == "retry" || x.config.Bool("request_failure_penalization_enabled") {
			x.session.Penalize(x.input)
		}
		ofInput[httpError] = x.describe(unsuccessful)
		x.send(x.input, ofInput, relationship)
	}
	return nil
}

func (x *exchange) send(file *flow.FlowFile, set attributes, relationship string) {
	forgetLastExchange(file)
	for name, value := range set {
		file.Set(name, value)
	}
	x.session.Transfer(file, relationship)
}

// forgetLastExchange keeps an earlier round's outcome from passing for this one's.
func forgetLastExchange(file *flow.FlowFile) {
	for _, name := range []string{httpError, exceptionMessage, errorBody, "invokehttp.status.code", "invokehttp.status.message"} {
		file.Unset(name)
	}
}

func (x *exchange) statusOf(got answer) attributes {
	_, message, _ := strings.Cut(got.Status, " ")
	return attributes{
		"invokehttp.status.code":      strconv.Itoa(got.StatusCode),
		"invokehttp.status.message":   fmt.Sprintf("%.200s", x.redactor.Text(message)),
		"invokehttp.request.url":      x.redactor.Text(x.target.shown),
		"invokehttp.response.url":     x.redactor.Text(x.target.show(got.Request.URL)),
		"invokehttp.request.duration": strconv.FormatInt(got.took.Milliseconds(), 10),
		"invokehttp.tx.id":            uuid.NewString(),
	}
}

// headersOf gives names a capital first, so no server can set filename or record.count.
func (x *exchange) headersOf(got answer, prefix string) attributes {
	set := attributes{}
	for name, values := range got.Header {
		set[prefix+name] = x.redactor.Text(strings.Join(values, ", "))
	}
	if got.TLS != nil && len(got.TLS.PeerCertificates) > 0 {
		set["invokehttp.remote.dn"] = got.TLS.PeerCertificates[0].Subject.String()
	}
	return set
}

func (x *exchange) responseAttributes(got answer) attributes {
	set := x.headersOf(got, "")
	if contentType := set["Content-Type"]; contentType != "" {
		set["mime.type"] = contentType
	}
	name := path.Base(x.target.url.EscapedPath())
	if x.config.Text("response_flowfile_naming_strategy") == "url_path" && x.method == http.MethodGet && !x.target.secret && strings.Trim(name, "./") != "" {
		set["filename"] = name
	}
	return set
}

func (x *exchange) inputAttributes(got answer) (attributes, error) {
	set := attributes{}
	if x.config.Bool("response_header_request_attributes_enabled") {
		set = x.headersOf(got, strings.TrimSpace(x.config.Text("response_header_request_attributes_prefix")))
	}
	if x.config.Bool("response_body_ignored") || got.succeeded() && !x.config.IsSet(bodyAttribute) {
		return set, nil
	}
	size := int(x.config.Int(bodyAttributeMax))
	text := x.redactor.Text(textOf(got))
	if len(got.start) > size {
		if got.succeeded() && x.response == nil {
			return nil, refuse("the response has more than %d bytes; raise %s, or remove %s", size, bodyAttributeMax, bodyAttribute)
		}
		text = strings.ToValidUTF8(text[:min(size, len(text))], "")
	}
	set[cmp.Or(x.config.Text(bodyAttribute), errorBody)] = text
	return set, nil
}

func textOf(got answer) string {
	_, parameters, _ := mime.ParseMediaType(got.Header.Get("Content-Type"))
	if charset, err := htmlindex.Get(parameters["charset"]); err == nil {
		text, _ := charset.NewDecoder().Bytes(got.start) // it replaces what it cannot decode
		return string(text)
	}
	return string(got.start)
}
