package mysql

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

// noTransactions spells the position before a server's first transaction.
const noTransactions = "none"

// gtid names a transaction: on MySQL by its source and tag, on MariaDB by its domain.
type gtid struct {
	mariaDB        bool
	source         uuid.UUID
	tag            protocol.Tag
	domain, server uint32
	number         uint64
}

func (g gtid) String() string {
	number := strconv.FormatUint(g.number, 10)
	switch {
	case g.mariaDB:
		return strconv.FormatUint(uint64(g.domain), 10) + "-" + strconv.FormatUint(uint64(g.server), 10) + "-" + number
	case g.tag.String() != "":
		return g.source.String() + ":" + g.tag.String() + ":" + number
	}
	return g.source.String() + ":" + number
}

func parseGTID(text string) (g gtid, ok bool) {
	source, number, isMySQL := strings.Cut(text, ":")
	if !isMySQL {
		parsed, err := protocol.ParseMariadbGTID(text)
		if err != nil || text == "" {
			return g, false
		}
		return fromMariaDB(*parsed), true
	}
	if tag, rest, tagged := strings.Cut(number, ":"); tagged {
		g.tag, number = protocol.NewTag(tag), rest
	}
	var badSource, badNumber error
	g.source, badSource = uuid.Parse(source)
	g.number, badNumber = strconv.ParseUint(number, 10, 63)
	return g, badSource == nil && badNumber == nil
}

func fromMariaDB(g protocol.MariadbGTID) gtid {
	return gtid{mariaDB: true, domain: g.DomainID, server: g.ServerID, number: g.SequenceNumber}
}

// gtids are the transactions before a position. MySQL lists them all, and MariaDB
// the last of each domain. The spelling tells which.
type gtids struct {
	set     protocol.MysqlGTIDSet
	domains map[uint32]gtid
}

func newGTIDs() gtids { return gtids{protocol.NewMysqlGTIDSet(), map[uint32]gtid{}} }

func parseGTIDs(text string) (gtids, error) {
	p := newGTIDs()
	malformed := dialect.Errorf(dialect.Unusable, "%.200q is not a position in a binary log; give GTIDs, such as "+
		"0-1-42 for MariaDB or 3e11fa47-71ca-11e1-9e33-c80aa9429562:1-42 for MySQL", text)
	switch text = strings.Join(strings.Fields(text), ""); {
	case text == "" || text == noTransactions:
	case strings.Contains(text, ":"):
		parsed, err := protocol.ParseMysqlGTIDSet(text)
		if err != nil {
			return p, malformed
		}
		p.set = *parsed.(*protocol.MysqlGTIDSet)
	default:
		for part := range strings.SplitSeq(text, ",") {
			g, ok := parseGTID(part)
			if _, repeated := p.domains[g.domain]; !ok || repeated {
				return p, malformed
			}
			p.add(g)
		}
	}
	return p, nil
}

// spelling is the server's, which is empty for none.
func (p gtids) spelling() string {
	if len(p.set) > 0 {
		return p.set.String()
	}
	return dialect.JoinWith(slices.Sorted(maps.Keys(p.domains)), ",", func(domain uint32) string { return p.domains[domain].String() })
}

func (p gtids) String() string {
	if len(p.set)+len(p.domains) == 0 {
		return noTransactions
	}
	return p.spelling()
}

func (p gtids) add(g gtid) {
	if g.mariaDB {
		p.domains[g.domain] = g
	} else if runs := p.set[g.source][g.tag]; len(runs) > 0 && runs[len(runs)-1].Stop == int64(g.number) {
		runs[len(runs)-1].Stop++
	} else {
		p.set.AddGTIDWithTag(g.source, g.tag, int64(g.number))
	}
}

func (p gtids) has(g gtid) bool {
	if g.mariaDB {
		last, known := p.domains[g.domain]
		return known && g.number <= last.number
	}
	return slices.ContainsFunc(p.set[g.source][g.tag], func(run protocol.Interval) bool {
		return run.Start <= int64(g.number) && int64(g.number) < run.Stop
	})
}

func (p gtids) hasAll(other gtids) bool {
	for _, g := range other.domains {
		if !p.has(g) {
			return false
		}
	}
	return p.set.Contain(&other.set)
}

func (binlog) Reached(position, goal string) bool {
	at, badPosition := parseGTIDs(position)
	end, badGoal := parseGTIDs(goal)
	return badPosition == nil && badGoal == nil && at.hasAll(end)
}

func (binlog) Covers(mark string) (func(change.Transaction) bool, error) {
	before, err := parseGTIDs(mark)
	if err != nil {
		return nil, err
	}
	return func(t change.Transaction) bool {
		g, ok := parseGTID(t.Position)
		return ok && before.has(g)
	}, nil
}

func purged(position gtids, why string, args ...any) error {
	return dialect.Errorf(dialect.Unusable, "position %s: %w: %s; copy the tables afresh", position, dialect.ErrPurged, fmt.Sprintf(why, args...))
}
