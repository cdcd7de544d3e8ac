package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/levada-flow/levada/flow"
)

const idempotencyKey = "Idempotency-Key"

func methodOf(config flow.Config) (string, error) {
	method := strings.ToUpper(strings.TrimSpace(config.Text("http_method")))
	if !httpguts.ValidHeaderFieldName(method) || len(method) > 32 || method == http.MethodConnect {
		return "", fmt.Errorf("%.40q is not a method to send; use one such as GET or POST", method)
	}
	return method, nil
}

func sendsBody(method string) bool {
	return method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch
}

// isFraming reports a header that says where a message ends, or what becomes of the connection.
func isFraming(name string) bool {
	return slices.Contains([]string{"Connection", "Content-Length", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}, http.CanonicalHeaderKey(name))
}

// isOwnAttribute reports an attribute that a pattern as wide as .* did not mean.
func isOwnAttribute(name string) bool {
	return name == "uuid" || name == "filename" || name == "path" || strings.HasPrefix(name, "invokehttp.") ||
		isFraming(name) || slices.Contains([]string{"Host", "Content-Encoding"}, http.CanonicalHeaderKey(name))
}

func (x *exchange) newRequest(ctx context.Context) (*http.Request, error) {
	request := (&http.Request{Method: x.method, URL: x.target.url, Header: http.Header{}}).WithContext(ctx)
	header := request.Header
	if x.config.Bool("request_date_header_enabled") {
		header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	}
	if x.input != nil {
		for name, value := range x.input.Attributes() {
			if x.sent != nil && x.sent.MatchWhole(name) && !isOwnAttribute(name) {
				header.Set(name, value)
			}
		}
		// A flowfile keeps its key round a loop, where it may ask for something else.
		key := sha256.Sum256(fmt.Appendf(nil, "%s %q %s %s", x.input.DeliveryKey(), x.config.Name(), x.method, x.config.Text("http_url")))
		header.Set(idempotencyKey, fmt.Sprintf("%x-%x-%x-%x-%x", key[:4], key[4:6], key[6:8], key[8:10], key[10:16]))
	}
	header.Set("User-Agent", x.config.Text("request_user_agent"))
	fields := map[string]string{}
	for name, value := range x.config.Dynamic() {
		if field, ok := strings.CutPrefix(name, formField); ok {
			fields[field] = value
		} else {
			header.Set(name, value)
		}
	}
	if name, value := authorizationOf(x.config); value != "" {
		header.Set(name, value)
	}
	if sendsBody(x.method) {
		if err := x.attachBody(request, fields); err != nil {
			return nil, err
		}
	}
	for name, values := range header {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("the attribute %.80q cannot be a header's name; narrow %s", name, headerPattern)
		}
		if values[0] = strings.Trim(values[0], " \t"); values[0] == "" {
			delete(header, name)
		} else if !httpguts.ValidHeaderFieldValue(values[0]) {
			return nil, fmt.Errorf("the header %.80s has a line break or a control character in it", name)
		}
	}
	if request.Host = header.Get("Host"); !httpguts.ValidHostHeader(request.Host) {
		return nil, errors.New("the header Host is not a host's name")
	}
	return request, nil
}

func (x *exchange) attachBody(request *http.Request, fields map[string]string) error {
	body := payload{}
	contentType := cmp.Or(strings.TrimSpace(x.config.Text("request_content_type")), "application/octet-stream")
	if !httpguts.ValidHeaderFieldValue(contentType) {
		return errors.New("request_content_type has a line break or a control character in it")
	}
	withContent := x.input != nil && x.config.Bool("request_body_enabled")
	if withContent {
		body.size, x.pipes.content = x.input.Size(), x.session.Read(x.input)
	}
	if len(fields) > 0 || x.config.IsSet("request_multipart_form_data_name") {
		var err error
		if contentType, err = x.frameAsForm(&body, fields, withContent, contentType); err != nil {
			return err
		}
	} else if !withContent {
		return nil
	}
	request.Header.Set("Content-Type", contentType)
	request.ContentLength = int64(len(body.before)+len(body.after)) + body.size
	if body.gzip = x.config.Text("request_content_encoding") == "gzip"; body.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	if body.gzip || x.config.Bool("request_chunked_transfer_encoding_enabled") {
		request.ContentLength = -1
	}
	if request.ContentLength != 0 {
		request.GetBody = func() (io.ReadCloser, error) { return x.pipes.open(body), nil }
		request.Body = x.pipes.open(body)
	}
	return nil
}

// frameAsForm gives the body what a multipart form has around the content.
func (x *exchange) frameAsForm(body *payload, fields map[string]string, withContent bool, contentType string) (formType string, err error) {
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		err = cmp.Or(err, form.WriteField(name, fields[name]))
	}
	if withContent {
		name := x.config.Text("request_multipart_form_data_name")
		filename, _ := x.input.Attribute("filename")
		disposition := multipart.FileContentDisposition(name, filename)
		if !x.config.Bool("request_multipart_form_data_filename_enabled") {
			disposition = strings.TrimSuffix(multipart.FileContentDisposition(name, ""), `; filename=""`)
		}
		if name == "" || !httpguts.ValidHeaderFieldValue(disposition) {
			return "", errors.New("the form's field has no name, or a control character in its name or filename")
		}
		_, errPart := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}, "Content-Type": {contentType}})
		err = cmp.Or(err, errPart)
	}
	opening := frame.Len()
	err = cmp.Or(err, form.Close())
	body.before, body.after = frame.Bytes()[:opening], frame.Bytes()[opening:]
	return form.FormDataContentType(), err
}
