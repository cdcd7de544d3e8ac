package definition

import (
	"errors"

	"github.com/levada-flow/levada/internal/text/secret"
)

// maxEncrypted bounds the time to read a flow: each value is slow to decrypt, on purpose.
const maxEncrypted = 100

// reveal is expand for a value that may be encrypted instead.
func (d *decoder) reveal(at place, use use) (string, bool) {
	switch {
	case !secret.IsEncrypted(at.text):
		return d.expand(at, use)
	case use != secretUse:
		d.fail(at, "only a parameter or a secret property may be encrypted")
		return "", false
	}
	text, ok := d.decrypt(at, at.text)
	if ok {
		d.secrets = append(d.secrets, text)
	} else {
		d.doubt(at)
	}
	return text, ok
}

func (d *decoder) decrypt(at place, encrypted string) (string, bool) {
	if d.decrypted++; d.decrypted > maxEncrypted {
		d.fail(at, "a flow may have %d encrypted values; put one that is repeated in a parameter", maxEncrypted)
		return "", false
	}
	text, err := d.Key.Decrypt(encrypted)
	if err != nil {
		d.report(at.position, at.path, d.AllowUnset && errors.Is(err, secret.ErrNoKey), err.Error())
	}
	return text, err == nil
}
