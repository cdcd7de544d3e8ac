// Package secret encrypts the passwords of flow files.
//
// A value is "enc:v1:" and, in URL-safe base64 with no padding, a salt, a nonce and
// the text under AES-256-GCM. That key comes from the user's by PBKDF2 with SHA-256,
// since people also choose phrases.
package secret

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
)

const (
	prefix      = "enc:v1:"
	saltBytes   = 16
	iterations  = 600_000
	shortestKey = 16
)

// ErrNoKey says how to give one.
var ErrNoKey = errors.New("there is no key for encrypted values; set LEVADA_KEY or LEVADA_KEY_FILE, or use --key-file")

// Key is read when it is first needed. The zero value is in the environment.
type Key struct {
	phrase func() (string, error)
}

// KeyIn is the key in a file, which may be a pipe. With no file, it is in the environment.
func KeyIn(file string) Key {
	return Key{sync.OnceValues(func() (string, error) { return readKey(file) })}
}

func (k Key) read() (string, error) {
	if k.phrase == nil {
		return readKey("")
	}
	return k.phrase()
}

func readKey(file string) (key string, err error) {
	if key = os.Getenv("LEVADA_KEY"); key == "" {
		file = cmp.Or(file, os.Getenv("LEVADA_KEY_FILE"))
	}
	if file != "" {
		if key, err = Resolve("@" + file); err != nil {
			return "", fmt.Errorf("the key: %w", err)
		}
	}
	switch key = strings.TrimSpace(key); {
	case key == "":
		return "", ErrNoKey
	case len(key) < shortestKey:
		return "", fmt.Errorf("the key has fewer than %d characters; levada secret --new-key makes one", shortestKey)
	}
	return key, nil
}

// Check reports a key that is missing or too short.
func (k Key) Check() error {
	_, err := k.read()
	return err
}

func (k Key) cipher(salt []byte) (cipher.AEAD, error) {
	phrase, err := k.read()
	if err != nil {
		return nil, err
	}
	key, err := pbkdf2.Key(sha256.New, phrase, salt, iterations, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// IsEncrypted reports that text looks like a result of Encrypt.
func IsEncrypted(text string) bool { return strings.HasPrefix(text, prefix) }

// Encrypt gives another result each time.
func (k Key) Encrypt(text string) (string, error) {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	sealer, err := k.cipher(salt)
	if err != nil {
		return "", err
	}
	return prefix + base64.RawURLEncoding.EncodeToString(sealer.Seal(salt, nil, []byte(text), nil)), nil
}

// Decrypt is the inverse of Encrypt.
func (k Key) Decrypt(encrypted string) (string, error) {
	sealed, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(strings.TrimPrefix(encrypted, prefix)))
	if err != nil || len(sealed) < saltBytes {
		return "", errors.New("the encrypted value is cut short or altered; paste the whole line that levada secret printed")
	}
	opener, err := k.cipher(sealed[:saltBytes])
	if err != nil {
		return "", err
	}
	text, err := opener.Open(nil, nil, sealed[saltBytes:], nil)
	if err != nil {
		return "", errors.New("the value was encrypted under another key, or has been altered; check the key, or repeat levada secret")
	}
	return string(text), nil
}
