package repository

import "errors"

var errReleased = errors.New("the content's session has ended")

// Spool owns the new content of one session, from one goroutine. It packs
// small contents into shared claims. An unused Spool costs nothing.
type Spool struct {
	repository *Repository
	// room is the disk space that its writes must leave free.
	room   int64
	claims []uint64
	// finished are the claims that the next Sync makes durable.
	finished []uint64
	// pack gathers small contents for packClaim, a claim of one block.
	pack      []byte
	packClaim uint64
	// lastSent is the outbox's number for the spool's latest block.
	lastSent uint64
	sender   *sender
	// err is final: content that was promised may be missing.
	err error
}

// NewSpool starts a spool. Writes to one that ingests fail with ErrDiskFull
// while a reserve is still free for the others.
func (r *Repository) NewSpool(ingests bool) *Spool {
	if ingests {
		return &Spool{repository: r, room: r.disk.roomToIngest()}
	}
	return &Spool{repository: r, room: roomToWrite}
}

// NewWriter starts one content. Several may be open at once.
func (s *Spool) NewWriter() *Writer { return &Writer{spool: s} }

// Sync makes the content of every finished writer durable and readable. The
// spool stays usable, and so do its open writers.
func (s *Spool) Sync() error {
	if err := s.sendPack(); err != nil || s.lastSent == 0 {
		return err
	}
	if err := s.repository.await(s.lastSent); err != nil {
		return err
	}
	if s.err = s.sender.err(); s.err != nil {
		return s.err
	}
	s.repository.collector.markSynced(s.finished)
	s.finished = s.finished[:0]
	return nil
}

// Release ends the spool, after its last commit or on a rollback, and frees
// what no committed entry refers to. Until then none of its claims is freed.
func (s *Spool) Release() {
	r, claims, lastSent := s.repository, s.claims, s.lastSent
	recycle(s.pack)
	*s = Spool{repository: r, err: errReleased}
	// A block that arrived after its claim was deleted would stay. If the
	// repository is closed or has failed, the next Open frees the claims.
	if len(claims) > 0 && r.await(lastSent) == nil && r.enter() == nil {
		defer r.users.Done()
		r.collector.disown(claims)
		r.collect(claims)
	}
}

func (s *Spool) newClaim() uint64 {
	claim := s.repository.NextNumber()
	s.repository.collector.own(claim)
	s.claims = append(s.claims, claim)
	return claim
}

// addToPack copies data, which is less than a block, and says where it went.
func (s *Spool) addToPack(data []byte) (claim uint64, offset int64, err error) {
	if len(s.pack)+len(data) > blockSize {
		if err := s.sendPack(); err != nil {
			return 0, 0, err
		}
	}
	if s.pack == nil {
		s.pack, s.packClaim = newBuffer(), s.newClaim()
	}
	offset = int64(len(s.pack))
	s.pack = append(s.pack, data...)
	return s.packClaim, offset, nil
}

func (s *Spool) sendPack() error {
	if s.pack == nil {
		return s.err
	}
	if err := s.send(blockID{s.packClaim, 0}, s.pack); err != nil {
		return err
	}
	s.pack, s.finished = nil, append(s.finished, s.packClaim)
	return s.err
}

// send takes over the buffer of data, unless it returns an error.
func (s *Spool) send(id blockID, data []byte) error {
	if s.err != nil {
		return s.err
	}
	r := s.repository
	if err := r.disk.require(s.room); err != nil {
		return err
	}
	if s.sender == nil {
		s.sender = &sender{}
	} else if s.err = s.sender.err(); s.err != nil {
		return s.err
	}
	// The buffer is gone whatever happens, so a failure shows at the next call.
	s.lastSent, s.err = r.send(r.codec.encode(id, data), s.sender)
	return nil
}
