package secret

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes bounds a secret.
const MaxBytes = 64 << 10

// Resolve returns the one line that env:NAME or @FILE stands for, and any other text as it is.
func Resolve(reference string) (string, error) {
	var text string
	if name, ok := strings.CutPrefix(reference, "env:"); ok {
		text = os.Getenv(name)
	} else if path, ok := strings.CutPrefix(reference, "@"); ok {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes))
		if err != nil {
			return "", err
		}
		text = string(content)
	} else {
		return reference, nil
	}
	long := len(text) >= MaxBytes
	if text = strings.TrimSpace(text); text == "" {
		return "", fmt.Errorf("%s is not set or is empty", reference)
	} else if long || strings.ContainsAny(text, "\r\n") {
		return "", fmt.Errorf("%s must hold one line and nothing else", reference)
	}
	return text, nil
}
