package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

// Loan is a chunk that a worker loads. Another worker may read the same chunk in another
// order, and cut it otherwise, so nothing that goes by the place of a row will do here.
//
//  1. Its rows commit in one transaction, with one entry under its ID, or not at all.
//  2. That transaction also enters each piece as Deliver would, so a piece that the
//     coordinator has once loaded is not loaded again.
//  3. Recall makes the same entry, with no piece. Whichever commits first stands.
//  4. Both first end the session that is at work on the ID, whose client may be frozen.
type Loan struct {
	Database dialect.Database
	// Ledger must have been opened. Without one, a replay loads its rows again.
	Ledger *Ledger
	ID     string
}

// Receipt is the entry of a loan. With no Pieces, it has loaded nothing.
type Receipt struct {
	Pieces, Bytes int64
	// Outcome has Loaded and Mended.
	Outcome
}

// A receipt is stored as this line, and then as an entry.
const receiptFormat = entryVersion + " loan pieces=%d bytes=%d"

// ErrBegun marks a loan of which the ledger has a piece, and ErrClosed one that it has an empty entry for.
var (
	ErrBegun  = errors.New("a part of it has been loaded before")
	ErrClosed = errors.New("it has been recalled")
)

func (r Receipt) String() string {
	return fmt.Sprintf(receiptFormat, r.Pieces, r.Bytes) + "\n" + encodeEntry(r.Outcome)
}

// ParseReceipt undoes String.
func ParseReceipt(text string) (r Receipt, err error) {
	head, entry, _ := strings.Cut(text, "\n")
	if _, err := fmt.Sscanf(head, receiptFormat, &r.Pieces, &r.Bytes); err != nil {
		return r, errDamaged
	}
	r.Outcome, err = decodeEntry(entry)
	return r, err
}

// Deliver loads the pieces, whose tables must be transactional. Any rejected row is a *Refusal.
// If the ledger shows that this was done before, it returns that receipt and no outcomes.
func (l Loan) Deliver(ctx context.Context, pieces []*Job, bytes int64) (receipt Receipt, outcomes []Outcome, err error) {
	expected := Receipt{Pieces: int64(len(pieces)), Bytes: bytes}
	for _, piece := range pieces {
		expected.Loaded += piece.Expected
	}
	receipt, replayed, err := l.enter(ctx, expected, func(conn dialect.Conn) (Receipt, error) {
		made := Receipt{Pieces: expected.Pieces, Bytes: bytes}
		for _, piece := range pieces {
			outcome, err := piece.loadWhole(ctx, conn, l.Ledger)
			if err != nil {
				return made, err
			}
			for rule, count := range outcome.Mended {
				made.addMended(rule, count)
			}
			made.Loaded, outcomes = made.Loaded+outcome.Loaded, append(outcomes, outcome)
		}
		return made, nil
	})
	if replayed && err == nil && receipt.Pieces == 0 && len(pieces) > 0 {
		err = ErrClosed
	}
	return receipt, outcomes, err
}

func (j *Job) loadWhole(ctx context.Context, conn dialect.Conn, ledger *Ledger) (Outcome, error) {
	j.Ledger, j.AllOrNothing = ledger, true
	rows, err := j.fitted()
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := j.claimAndLoad(ctx, conn, rows)
	if errors.Is(err, errDelivered) {
		err = ErrBegun
	}
	return outcome, err
}

// Recall keeps out every Deliver that has not committed, and returns the receipt of one that has.
func (l Loan) Recall(ctx context.Context) (Receipt, error) {
	receipt, _, err := l.enter(ctx, Receipt{}, func(dialect.Conn) (Receipt, error) { return Receipt{}, nil })
	return receipt, err
}

// enter commits the work with its receipt, unless the ledger has one. A right guess of it saves a round trip.
func (l Loan) enter(ctx context.Context, guess Receipt, work func(dialect.Conn) (Receipt, error)) (receipt Receipt, replayed bool, err error) {
	receipt, err = l.transact(ctx, guess, work)
	if replayed = errors.Is(err, errDelivered); replayed {
		receipt, err = readEntry(ctx, l.Ledger, l.ID, ParseReceipt)
	}
	return receipt, replayed, err
}

func (l Loan) transact(ctx context.Context, guess Receipt, work func(dialect.Conn) (Receipt, error)) (Receipt, error) {
	conn, err := l.Database.Writer(ctx)
	if err != nil {
		return Receipt{}, err
	}
	defer conn.Release()
	err = conn.Begin(ctx)
	if seizer, can := conn.(dialect.Seizer); can && err == nil {
		err = seizer.Seize(ctx, l.ID)
	}
	if l.Ledger != nil && err == nil {
		err = l.Ledger.claim(ctx, conn, l.ID, guess.String())
	}
	if err != nil {
		return Receipt{}, err
	}
	receipt, err := work(conn)
	if entry := receipt.String(); l.Ledger != nil && err == nil && entry != guess.String() {
		err = l.Ledger.amend(ctx, conn, l.ID, entry)
	}
	if err != nil {
		return Receipt{}, err
	}
	return receipt, commit(ctx, conn)
}
