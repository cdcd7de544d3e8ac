// Package crashtest holds the tests that break a copy or a migration made by the real binary:
// they kill it, kill its servers, and stall and cut its connections. Every row
// must then be in the target or held as a reject, exactly once.
//
// LEVADA_SEED repeats the random choices of a run, and LEVADA_KILLS sets the
// least number of kills that must hit a copy before its end. Without it, the
// seed picks some of the combinations of servers and strategies.
//
// A migration that follows its source is killed in every phase, and with LEVADA_KILLS
// so are both servers, and it also runs between two of one kind. With -artifacts, go test keeps its logs.
//
// A migration with workers loses them, its broker and its coordinator. A fault counts only if it
// is seen to meet work in hand. With LEVADA_KILLS there are more kinds of fault, in many rounds.
package crashtest
