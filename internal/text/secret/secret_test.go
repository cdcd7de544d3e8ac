package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAKeyFileIsTheSameHoweverItWasSaved(t *testing.T) {
	const key = "correct horse battery"
	wide := "\xff\xfe" + strings.Join(strings.Split(key+"\r\n", ""), "\x00") + "\x00"
	for _, saved := range []string{key, key + "\n\n", "\uFEFF" + key + "\r\n", wide} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := KeyIn(path).read(); got != key || err != nil {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
}

// Users keep these in their flow files, so every release must open this one.
func TestAValueOfVersionOneOpens(t *testing.T) {
	const encrypted = "enc:v1:iov8_kejX5SXYZ8veRCJkfVAcLDsON41auHP7nxO0Lqu-w2xfET89MS2LYiYgwJzgxGvcLSHlKJN8WI"
	t.Setenv("LEVADA_KEY", "correct horse battery")
	if got, err := (Key{}).Decrypt(encrypted); got != " pä$$ #{word} " || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
