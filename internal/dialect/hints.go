package dialect

import (
	"errors"
	"net"
)

// These end the message of a server that refuses a login.
const (
	NoPasswordHint    = "; no password was given"
	WrongPasswordHint = "; check the user and the password"
	NoDatabaseHint    = "; check the name that ends the URL. Levada makes no database, so a target needs CREATE DATABASE first"
)

// DialHint ends the message of a server that was not reached. For any other error it is empty.
func DialHint(err error) string {
	if _, unnamed := errors.AsType[*net.DNSError](err); unnamed {
		return "; check the host's name"
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return "; check that the server runs, and listens there"
	}
	return ""
}
