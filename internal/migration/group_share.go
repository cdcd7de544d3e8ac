package migration

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
)

// copiesIn gives nil for a flowfile that is not of a shared read.
func copiesIn(attributes map[string]string) map[int]map[string]string {
	if attributes[CopiesAttribute] == "" {
		return nil
	}
	copies, _ := decode[map[int]map[string]string](attributes[CopiesAttribute]) // we wrote it
	return copies
}

// seenAs returns the attributes that a flowfile has for this member, or nil if it is only of others.
func (m *Migration) seenAs(attributes map[string]string) map[string]string {
	copies := copiesIn(attributes)
	if copies == nil {
		if cmp.Or(attributes[NumberAttribute], "1") != strconv.Itoa(max(m.Number, 1)) {
			return nil
		}
		return attributes
	}
	if copies[m.Number] == nil {
		return nil
	}
	own := maps.Clone(attributes)
	maps.Copy(own, copies[m.Number])
	own[NumberAttribute] = strconv.Itoa(m.Number)
	delete(own, CopiesAttribute)
	return own
}

// Share returns, by number, the attributes for each member whose current load a flowfile of a
// shared read belongs to. It is told of the flowfile that ends the read, too.
func (g *Group) Share(store StartStore, attributes map[string]string) (map[int]map[string]string, error) {
	shares := map[int]map[string]string{}
	var read []loadID
	for _, m := range g.members {
		own := m.seenAs(attributes)
		if name, generation, _ := carries(own); own != nil && !g.Ended() && m.state.Load().table(name).Generation == generation {
			shares[m.Number], read = own, append(read, loadID{m.Number, name})
		}
	}
	if held, ends := attributes["batch.held"]; ends && len(read) > 0 {
		store.OnCommit(func() { g.releaseSnapshot(read...) })
		if held != "0" && g.follows() {
			return shares, g.refuseFailedReads(store)
		}
	}
	return shares, nil
}

// refuseFailedReads gives a Stop if a read is held. In a group that follows, nothing else would notice before the cut-over.
func (g *Group) refuseFailedReads(session StartStore) (failure error) {
	present := g.present()
	err := session.Sweep(func(attributes map[string]string, _ bool) bool {
		for _, m := range present {
			own := m.seenAs(attributes)
			name, generation, _ := carries(own)
			if failure != nil || own == nil || attributes[CopiesAttribute] == "" || m.state.Load().table(name).Generation != generation {
				continue
			}
			reason := cmp.Or(own["executesql.error.message"], own["generatetablefetch.sql.error"], own["splitavro.error"])
			failure = Stop{fmt.Errorf("table %s could not be read: %.*s; mend that, and add --reload %[1]s", name, maxProblemBytes, reason)}
		}
		return false
	})
	return cmp.Or(err, failure)
}
