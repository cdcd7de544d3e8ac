package dialect

import (
	"regexp"
	"strings"
)

// Effect is what a statement may change.
type Effect uint8

// The effects.
const (
	ChangesNothing Effect = iota
	ChangesSession
	ChangesRows
	ChangesAnything
)

var (
	firstWord = regexp.MustCompile(`^[\s(]*([A-Z]+)`)
	// A parenthesis after INSERT or REPLACE makes it a function.
	changeInWith = regexp.MustCompile(`[()]\s*(INSERT|UPDATE|DELETE|MERGE|REPLACE)\s+[^\s(]`)
	// After BEGIN, any other word is the start of a block.
	transactionControl = regexp.MustCompile(`^\s*(?:(?:COMMIT|ROLLBACK|ABORT|END|SAVEPOINT|RELEASE|XA|(?:START|PREPARE|SAVE)\s+TRAN(?:SACTION)?)\b|` +
		`BEGIN\s*(?:$|;|\s(?:WORK|TRAN|TRANSACTION|ISOLATION|READ|DEFERRED|IMMEDIATE|EXCLUSIVE|DEFERRABLE|NOT\s+DEFERRABLE)\b))`)
)

// ControlsTransaction reports that a statement begins or ends a transaction, or a part of one.
func ControlsTransaction(sql string) bool { return transactionControl.MatchString(bareWords(sql)) }

// bareWords is a statement in upper case, without its comments and quotations.
func bareWords(sql string) string {
	var bare strings.Builder
	for kind, text := range (Lexicon{EscapeStrings: true, DollarQuotes: true, Backticks: true}).spans(sql) {
		switch kind {
		case code:
			bare.WriteString(strings.ToUpper(text))
		case quoted:
			bare.WriteString(" ? ")
		case comment:
			bare.WriteString(" ")
		}
	}
	words := bare.String()
	for strings.HasPrefix(strings.TrimSpace(words), "#") {
		_, words, _ = strings.Cut(strings.TrimSpace(words), "\n")
	}
	return words
}

// EffectOf judges a user's statement by its keywords. It cannot see into a
// function that a query calls.
func EffectOf(sql string) Effect {
	words := bareWords(sql)
	match := firstWord.FindStringSubmatch(words)
	if match == nil {
		return ChangesAnything
	}
	switch match[1] {
	case "WITH":
		if changeInWith.MatchString(words) {
			return ChangesRows
		}
		return ChangesNothing
	case "SELECT", "VALUES", "TABLE", "SHOW", "EXPLAIN", "DESCRIBE", "DESC":
		return ChangesNothing
	case "SET", "RESET", "USE", "PRAGMA", "ATTACH", "DETACH":
		return ChangesSession
	case "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE":
		return ChangesRows
	}
	return ChangesAnything
}
