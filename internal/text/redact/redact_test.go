package redact

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ name, secrets, text, want string }{
		{"no secret", "", "as it is", "as it is"},
		{"inside a word", "longsecret", "alongsecreta", "a***a"},
		{"short, as a word", "app", "append to app, app_db and webapp", "append to ***, ***_db and webapp"},
		{"short, with signs at its ends", "!x!", "a!x!b", "a***b"},
		{"one holds another", "password password-two", "password-two", "***"},
		{"quoted", `say"it\twice`, fmt.Sprintf("%q", `say"it\twice`), `"***"`},
		{"a URL", "mysql://u:p%40ss@h/d", "mysql://u:p%40ss@h/d refused p@ss", "*** refused ***"},
		{"a URL's parameter", "postgres://h/d?password=hunter2", "bad hunter2", "bad ***"},
		{"the name of a variable", "env:SOURCE_URL", "env:SOURCE_URL is not set", "env:SOURCE_URL is not set"},
	} {
		if got := New(strings.Split(c.secrets, " ")).Text(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://app:p@ss/w@host/db": "postgres://app:***@host/db",
		"mysql://:pw@host":              "mysql://:***@host",
		"app:pw@tcp(host)/db":           "app:***@tcp(host)/db",
		"host=h Password=pw dbname=d":   "host=h Password=*** dbname=d",
		"mysql://USER:PASSWORD@HOST":    "mysql://USER:PASSWORD@HOST",
		"write to someone@example.org":  "write to someone@example.org",
	} {
		if got := Passwords(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestError(t *testing.T) {
	redactor := New([]string{"hunter2"})
	err := redactor.Error(fmt.Errorf("log in with hunter2: %w", io.EOF))
	if err.Error() != "log in with ***: EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %q, which must be masked and wrap io.EOF", err)
	}
	if err := redactor.Error(nil); err != nil {
		t.Errorf("nil became %v", err)
	}
}

func TestLogger(t *testing.T) {
	var out strings.Builder
	log := New([]string{"hunter2"}).Logger(slog.New(slog.NewTextHandler(&out, nil)))
	log.With("bound", "hunter2").WithGroup("g").Info("hunter2", "error", errors.New("hunter2"), slog.Group("in", "list", []string{"hunter2"}), "n", 7)
	if want := "msg=*** bound=*** g.error=*** g.in.list=[***] g.n=7\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %q, want it to end in %q", out.String(), want)
	}
}
