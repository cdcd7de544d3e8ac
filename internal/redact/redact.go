// Package redact keeps known secrets out of text, errors and logs.
package redact

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"slices"
	"strings"
)

// Redactor masks a fixed set of secrets.
type Redactor struct {
	replacer *strings.Replacer
}

// New masks the secrets, and the password of any that is a URL.
func New(secrets []string) Redactor {
	var texts []string
	for _, secret := range secrets {
		texts = append(texts, secret)
		if parsed, err := url.Parse(secret); err == nil {
			password, _ := parsed.User.Password()
			texts = append(texts, password, parsed.Query().Get("password"))
		}
	}
	// The longest goes first, in case one secret begins another.
	slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, text := range texts {
		if text != "" {
			pairs = append(pairs, text, "***")
		}
	}
	return Redactor{strings.NewReplacer(pairs...)}
}

// Text masks the secrets in text.
func (r Redactor) Text(text string) string { return r.replacer.Replace(text) }

// Error masks the text of an error; errors.Is and errors.As still see through it.
func (r Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{r.Text(err.Error()), err}
}

type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.err }

// Logger masks the messages and values that go to log.
func (r Redactor) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(handler{log.Handler(), r})
}

type handler struct {
	slog.Handler
	redactor Redactor
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, h.redactor.Text(record.Message), record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		masked.AddAttrs(h.mask(attr))
		return true
	})
	return h.Handler.Handle(ctx, masked)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(h.maskAll(attrs)), h.redactor}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.redactor}
}

func (h handler) maskAll(attrs []slog.Attr) []slog.Attr {
	masked := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		masked[i] = h.mask(attr)
	}
	return masked
}

func (h handler) mask(attr slog.Attr) slog.Attr {
	switch value := attr.Value.Resolve(); value.Kind() {
	case slog.KindGroup:
		return slog.GroupAttrs(attr.Key, h.maskAll(value.Group())...)
	case slog.KindString, slog.KindAny:
		return slog.String(attr.Key, h.redactor.Text(value.String()))
	default:
		return attr
	}
}
