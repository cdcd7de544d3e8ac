package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
)

func TestRedirectsAndHeaders(t *testing.T) {
	tell := func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s|%s|%s|%s", user, r.Header.Get("X-Own"), r.Header.Get("Referer"), r.Header.Get("Accept"))
	}
	other := serve(t, tell)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch name := r.URL.Path[1:]; name {
		case "t":
			tell(w, r)
		case "m":
			http.Redirect(w, r, "/t", http.StatusMovedPermanently)
		default:
			w.Header().Set("Location", attributes{"h": "/t", "e": other, "l": "/l", "f": "ftp://" + r.Host}[name])
			w.WriteHeader(http.StatusTemporaryRedirect)
		}
	})
	runner := flowtest.New(t, invokeHTTPSpec, attributes{
		"http_url": url + "/${filename:substring(0, 1)}", "http_method": "POST", "request_username": "ana", "request_password": "open sesame",
		"X-Own": "${filename}", "Accept": "text/csv",
	})
	wantOutcomes(t, runner, attributes{
		"here": "original", "elsewhere": "original", "moved": "no_retry 301", "loop": "failure more than 10", "ftp": "failure not followed",
		"a\r\nX-Forged: 1": "failure line break",
	})
	got := attributes{}
	for _, file := range runner.Output("response") {
		got[file.Attributes["filename"]] = string(file.Content)
	}
	same(t, "what arrived", got, attributes{"here": "ana|here||text/csv", "elsewhere": "|||text/csv"})
}

func TestAttributesAsHeaders(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s|%s|%s|%t", r.Header.Get("colour"), r.Header.Get("uuid"), r.Header.Get(idempotencyKey), r.Host == "other")
	})
	runner := flowtest.New(t, invokeHTTPSpec, attributes{"http_url": url, "Attributes to Send": ".*", idempotencyKey: ""})
	runner.Enqueue(nil, attributes{"colour": "blue", "Host": "other", "Content-Length": "5"})
	runner.Enqueue(nil, attributes{"no name": "x"})
	runner.Run()
	same(t, "sent, and refused", []any{string(runner.Output("response")[0].Content), len(runner.Output("failure"))}, []any{"blue|||false", 1})
}

func TestSecretsStayOutOfAttributes(t *testing.T) {
	const secret = "hush-hush-1234"
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		echo := strings.Join([]string{r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Key"), password}, " ")
		if !strings.Contains(echo, secret) {
			t.Errorf("the secret did not arrive in %q", echo)
		}
		w.Header().Set("X-Echo", echo)
		http.Error(w, echo, http.StatusForbidden)
	})
	for shown, properties := range map[string]attributes{
		"/a?q=***&key=***": {"http_url": url + "/a?q=1#" + secret, "secret_query": "key=" + secret, bodyAttributeMax: "16"},
		"/***":             {"secret_url": url + "/hook/" + secret},
		"/b":               {"http_url": strings.Replace(url, "//", "//ana:"+secret+"@", 1) + "/b"},
		"/c":               {"http_url": url + "/c", "request_bearer_token": secret},
		"/d":               {"http_url": url + "/d", "request_authorization": secret, "request_authorization_header": "X-Key"},
	} {
		properties["Always Output Response"] = "true"
		runner := flowtest.New(t, invokeHTTPSpec, properties)
		input := wantOutcomes(t, runner, attributes{"f": "no_retry 403"})["f"]
		same(t, "the URL", input.Attributes["invokehttp.request.url"], url+shown)
		if all := fmt.Sprint(input.Attributes, runner.Output("response")[0].Attributes); strings.Contains(all, "hush") {
			t.Errorf("the secret is in %s", all)
		}
	}
}
