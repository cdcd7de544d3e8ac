// Package redact keeps known secrets out of text, errors and logs.
package redact

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Mask stands for a secret.
	Mask = "***"
	// A secret shorter than this is masked only as a whole word. Masking the
	// password "app" inside "append" would garble messages and give it away.
	shortSecret = 8
)

// variableReference says where a secret is, and is needed in the message when it is not there.
var variableReference = regexp.MustCompile(`^env:[A-Za-z_]\w*$`)

// Redactor masks a fixed set of secrets.
type Redactor struct {
	// texts has the longest first, in case one secret holds another.
	texts []string
}

// New masks the secrets, plain or quoted, and the password of any that is a URL.
func New(secrets []string) Redactor {
	var texts []string
	add := func(text string) {
		if quoted := strconv.Quote(text); text != "" {
			texts = append(texts, text, quoted[1:len(quoted)-1])
		}
	}
	for _, secret := range secrets {
		if variableReference.MatchString(secret) {
			continue
		}
		add(secret)
		if parsed, err := url.Parse(secret); err == nil {
			password, _ := parsed.User.Password()
			add(password)
			add(parsed.Query().Get("password"))
		}
	}
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return Redactor{slices.Compact(texts)}
}

// Text masks the secrets in text.
func (r Redactor) Text(text string) string {
	for _, secret := range r.texts {
		if len(secret) >= shortSecret {
			text = strings.ReplaceAll(text, secret, Mask)
		} else if strings.Contains(text, secret) {
			text = maskWord(text, secret)
		}
	}
	return text
}

func maskWord(text, word string) string {
	// joined reports a letter or digit on both sides of a place in the text.
	joined := func(at int) bool {
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at:])
		return unicode.In(before, unicode.L, unicode.N) && unicode.In(after, unicode.L, unicode.N)
	}
	var masked strings.Builder
	for at := 0; at < len(text); {
		if strings.HasPrefix(text[at:], word) && !joined(at) && !joined(at+len(word)) {
			masked.WriteString(Mask)
			at += len(word)
		} else {
			masked.WriteByte(text[at])
			at++
		}
	}
	return masked.String()
}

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
