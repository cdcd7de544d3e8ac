package alert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestACauseIsToldOnceAndSoIsItsEnd(t *testing.T) {
	var texts []string
	refusals := 2
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		if refusals--; refusals >= 0 || json.NewDecoder(r.Body).Decode(&body) != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		texts = append(texts, body.Text)
	}))
	defer hook.Close()
	var log bytes.Buffer
	book := NewBook(slog.New(slog.NewTextHandler(&log, nil)))
	book.Address("shop", hook.URL)
	for n := range 3 {
		book.Judge([]Alert{{Kind: Held, Subject: "q", Message: fmt.Sprint(n, " <!here> @all")}}, time.Now())
	}
	book.Judge(nil, time.Now())
	book.Close()
	if want := []string{"shop: 0 &lt;!here&gt; @\u200ball", "shop: over: 2 &lt;!here&gt; @\u200ball"}; !slices.Equal(texts, want) {
		t.Errorf("posted %q, want %q", texts, want)
	}
	if strings.Count(log.String(), "alert=held") != 2 {
		t.Errorf("logged %s", &log)
	}
}

func TestAWebhookThatIsDownIsLoggedWithoutItsURL(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hook.Close()
	var log bytes.Buffer
	book := NewBook(slog.New(slog.NewTextHandler(&log, nil)))
	book.Address("", hook.URL+"/hunter2")
	book.Announce(Alert{Kind: Failed})
	book.Close()
	if !strings.Contains(log.String(), "did not take") || strings.Contains(log.String(), "hunter2") {
		t.Errorf("logged %s", &log)
	}
}

func TestOnlyAlertsThatAreOverAreForgotten(t *testing.T) {
	book := NewBook(slog.New(slog.DiscardHandler))
	defer book.Close()
	book.Judge([]Alert{{Kind: Held}}, time.Now())
	for range 3 * mostPast {
		book.Announce(Alert{Kind: Notice})
	}
	if all := book.All(); len(all) != mostPast+1 || all[mostPast].Kind != Held || all[0].ID != 3*mostPast+1 {
		t.Errorf("kept %v", all)
	}
}
