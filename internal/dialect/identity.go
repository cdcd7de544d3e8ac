package dialect

import "strings"

// Identity tells one database from another. It holds no host or port, which
// tunnels, proxies and failovers change. Its text is stored.
type Identity string

const systemMark = ", system "

// NewIdentity names a database. The system, which may be empty, is what a server
// shares with its replicas and with no other.
func NewIdentity(engine, name, system string) Identity {
	if system != "" {
		name += systemMark + system
	}
	return Identity(engine + " " + name)
}

// Differs reports that two databases are known not to be the same. An empty
// identity, or one without its system, says too little for that.
func (i Identity) Differs(other Identity) bool {
	name, system, _ := strings.Cut(string(i), systemMark)
	otherName, otherSystem, _ := strings.Cut(string(other), systemMark)
	return i != "" && other != "" && name != otherName || system != "" && otherSystem != "" && system != otherSystem
}
