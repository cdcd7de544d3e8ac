package alert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/wait"
)

const (
	postAttempts = 3
	postTimeout  = 10 * time.Second
	// closePatience is the longest that a webhook can delay an exit.
	closePatience = 5 * time.Second
	mostWaiting   = 256
)

// poster posts alerts in order, apart from the flow, which a webhook never holds up or fails.
type poster struct {
	log     *slog.Logger
	client  http.Client
	letters chan letter
	giveUp  func()
	done    chan struct{}
}

type letter struct {
	webhook string
	body    []byte
}

// CheckWebhook refuses what cannot be posted to. The error does not repeat the URL.
func CheckWebhook(webhook string) error {
	if address, err := url.Parse(webhook); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("must be a URL that starts with https:// or http://")
	}
	return nil
}

func newPoster(log *slog.Logger) *poster {
	ctx, giveUp := context.WithCancel(context.Background())
	p := &poster{log: log, letters: make(chan letter, mostWaiting), giveUp: giveUp, done: make(chan struct{})}
	p.client = http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	go func() {
		defer close(p.done)
		for next := range p.letters {
			if err := p.deliver(ctx, next); err != nil {
				p.log.Warn("the webhook did not take an alert", "error", err)
			}
		}
	}()
	return p
}

// chatText keeps a chat service from finding a link or a mention in a table's name.
var chatText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

func (p *poster) send(webhook, flow string, a Alert) {
	if webhook == "" {
		return
	}
	text := strings.TrimSpace(a.Message + "\n" + a.Detail)
	if !a.Resolved.IsZero() {
		text = "over: " + a.Message
	}
	body, _ := json.Marshal(struct { // it has nothing that cannot be marshalled
		Alert
		Flow string `json:"flow"`
		Text string `json:"text"`
	}{a, flow, chatText.Replace(cmp.Or(flow, "levada") + ": " + text)})
	select {
	case p.letters <- letter{webhook, body}:
	default:
		p.log.Warn("the webhook is too far behind to be sent an alert", "kind", a.Kind)
	}
}

func (p *poster) deliver(ctx context.Context, l letter) error {
	for attempt := 1; ; attempt++ {
		err := p.postOnce(ctx, l)
		if err == nil || attempt == postAttempts {
			return err
		}
		if wait.For(ctx, time.Duration(attempt)*500*time.Millisecond) != nil {
			return err
		}
	}
}

func (p *poster) postOnce(ctx context.Context, l letter) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.webhook, bytes.NewReader(l.body))
	if err != nil {
		return CheckWebhook(l.webhook)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := p.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which is a secret
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}

func (p *poster) close() {
	close(p.letters)
	defer time.AfterFunc(closePatience, p.giveUp).Stop()
	<-p.done
	p.giveUp()
	p.client.CloseIdleConnections()
}
