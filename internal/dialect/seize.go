package dialect

import (
	"crypto/sha256"
	"regexp"
	"strings"
)

var seizable = regexp.MustCompile(`^[0-9a-fA-F]{1,32}$`)

// LockDigest checks a Seizer's name, and returns what its lock is named after.
// The scope keeps databases apart where a server's locks do not.
func LockDigest(scope, name string) ([sha256.Size]byte, error) {
	if !seizable.MatchString(name) {
		return [sha256.Size]byte{}, Errorf(BadStatement, "cannot seize %.40q: a name has 1 to 32 hexadecimal digits", name)
	}
	return sha256.Sum256([]byte("levada " + strings.ToLower(name) + " " + scope)), nil
}
