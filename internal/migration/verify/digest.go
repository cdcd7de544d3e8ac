package verify

import (
	"cmp"
	"hash/maphash"
)

// The seeds differ from run to run, so that no two rows collide every time.
var highSeed, lowSeed = maphash.MakeSeed(), maphash.MakeSeed()

// digest is a hash of 128 bits.
type digest struct{ hi, lo uint64 }

func digestOf(data []byte) digest {
	return digest{maphash.Bytes(highSeed, data), maphash.Bytes(lowSeed, data)}
}

// add makes a digest of a multiset, in which order does not count and repeats do.
func (d *digest) add(other digest) { d.hi, d.lo = d.hi+other.hi, d.lo+other.lo }

func (d digest) compare(other digest) int {
	if d.hi != other.hi {
		return cmp.Compare(d.hi, other.hi)
	}
	return cmp.Compare(d.lo, other.lo)
}
