package main

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/levada-flow/levada/internal/engine/alert"
)

// lineLog writes the log as sentences: "11:40:19 warning: write: will try again (attempt=1 in=250ms): the cause".
type lineLog struct {
	*logSink
	// fields are those of WithAttrs, and group begins the keys of later ones.
	fields []logField
	group  string
}

type logField struct{ key, value string }

// logSink is what a lineLog shares with those that are derived from it.
type logSink struct {
	out   io.Writer
	level slog.Level
	// brief spares a person at a terminal the date, and what the screen says already.
	brief bool

	mutex sync.Mutex
	// concluded says that the summary or the last error tells how the run has ended.
	concluded bool
	// retries has each processor's latest attempt, which all its tasks report.
	retries map[string]retryNotice
}

type retryNotice struct {
	attempt string
	at      time.Time
}

func newLineLog(out io.Writer, level slog.Level, terminal bool) lineLog {
	return lineLog{logSink: &logSink{out: out, level: level, brief: terminal && level > slog.LevelDebug, retries: map[string]retryNotice{}}}
}

func (l lineLog) Enabled(_ context.Context, level slog.Level) bool { return level >= l.level }

func (l lineLog) WithGroup(name string) slog.Handler {
	l.group += name + "."
	return l
}

func (l lineLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	l.fields = appendFields(slices.Clip(l.fields), l.group, attrs...)
	return l
}

func appendFields(fields []logField, group string, attrs ...slog.Attr) []logField {
	for _, attr := range attrs {
		if value := attr.Value.Resolve(); value.Kind() == slog.KindGroup {
			fields = appendFields(fields, strings.TrimPrefix(group+attr.Key+".", "."), value.Group()...)
		} else if value.Kind() == slog.KindTime {
			fields = append(fields, logField{group + attr.Key, value.Time().Format(time.RFC3339Nano)})
		} else if attr.Key != "" {
			fields = append(fields, logField{group + attr.Key, value.String()})
		}
	}
	return fields
}

func (l lineLog) Handle(_ context.Context, record slog.Record) error {
	fields := slices.Clip(l.fields)
	for attr := range record.Attrs {
		fields = appendFields(fields, l.group, attr)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	layout := time.DateTime
	if l.brief {
		if layout = time.TimeOnly; l.isTold(fields, record.Time) {
			return nil
		}
	}
	_, err := io.WriteString(l.out, record.Time.Format(layout)+" "+harmless(l.sentence(record, fields))+"\n")
	return err
}

func (s *logSink) conclude() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.concluded = true
}

func (s *logSink) isTold(fields []logField, now time.Time) bool {
	values := map[string]string{}
	for _, field := range fields {
		values[field.key] = field.value
	}
	if attempt := values["attempt"]; attempt != "" {
		last := s.retries[values["processor"]]
		s.retries[values["processor"]] = retryNotice{attempt, now}
		return last.attempt == attempt && now.Sub(last.at) < time.Second
	}
	return s.concluded && (values["alert"] == alert.Finished || values["alert"] == alert.Failed)
}

func (s *logSink) sentence(record slog.Record, fields []logField) string {
	var who, cause string
	var details []string
	for _, field := range fields {
		switch {
		case field.key == "processor":
			who += field.value + ": "
		case field.key == "error":
			cause += ": " + field.value
		case s.brief && (field.key == "alert" || field.key == "service"):
		default:
			details = append(details, quoteUnlessPlain(field.key)+"="+quoteUnlessPlain(field.value))
		}
	}
	text := levelWords[record.Level] + who + record.Message
	if len(details) > 0 {
		text += " (" + strings.Join(details, " ") + ")"
	}
	return text + cause
}

var levelWords = map[slog.Level]string{slog.LevelDebug: "debug: ", slog.LevelWarn: "warning: ", slog.LevelError: "error: "}

func quoteUnlessPlain(text string) string {
	if quoted := strconv.Quote(text); text == "" || len(quoted) != len(text)+2 ||
		strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("=()", r) }) {
		return quoted
	}
	return text
}
