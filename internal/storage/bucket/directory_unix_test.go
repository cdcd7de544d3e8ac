//go:build unix

package bucket

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestPipeIsNoDirectory(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, unix.Mkfifo(pipe, 0o600))
	if _, _, err := openURL(t, "file://"+pipe, Options{}).List(t.Context(), Page{}); CauseOf(err) != Unusable {
		t.Errorf("a listing gives %v", err)
	}
}
