package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// CheckFollowed gives a *Refusal for an engine whose log cannot be followed.
func CheckFollowed(source dialect.Syntax) error {
	if source.Traits().Logged {
		return nil
	}
	return &Refusal{[]string{"--follow reads the log of PostgreSQL, MySQL or MariaDB; SQL Server, Oracle and SQLite sources follow by high-water mark only, " +
		"with --incremental --watermark COLUMN"}}
}

func (p *planner) refuseUnfollowable() {
	if !p.Settings.Follow {
		return
	}
	if err := CheckFollowed(p.source); err != nil {
		p.refuse("%v", err)
		return
	}
	for _, s := range p.Settings.queries {
		p.refuse("--query %s: the log has the changes of tables, so --follow cannot keep up a query's result; "+
			"use --where and --exclude-columns, or copy it in a run without --follow", s.subject)
	}
}

// feeds are the tables whose own rows it gets.
func (m *member) feeds() []*member {
	switch {
	case m.table.Hollow:
		return nil
	case m.merged:
		return m.leaves
	}
	return []*member{m}
}

var (
	subquery = regexp.MustCompile(`(?i)\(\s*(select|table|with)\b`)
	clock    = regexp.MustCompile(`(?i)\b((current_|utc_|local)(date|time|timestamp)\b|` +
		`(now|sysdate|curdate|curtime|age|(clock|statement|transaction)_timestamp)\s*\(|unix_timestamp\s*\(\s*\))|'(now|today|yesterday|tomorrow)'`)
)

func (p *planner) findFeeds() {
	if !p.Settings.Follow {
		return
	}
	for _, m := range those(p.members, isSelected) {
		t := m.table
		for _, feed := range m.feeds() {
			t.Feeds, t.feeds = append(t.Feeds, feed.Name), append(t.feeds, feed.Definition)
			if feed.Form == schema.View {
				p.refuse("%s is a view or a foreign table, of which the log has no changes; follow the tables behind it, "+
					"leave it out with %s, or copy it in a run without --follow", feed.label, spelling.Flag("exclude", feed.label))
			}
		}
		const judged = ", and a row is judged by it only when that row changes; the copy may come to differ from what the filter selects"
		if subquery.MatchString(t.Filter) {
			t.lastingNote(schema.Caution, "the filter", "has a subquery"+judged, "")
		} else if clock.MatchString(t.Filter) {
			t.lastingNote(schema.Caution, "the filter", "depends on the time"+judged, "")
		}
	}
}

func acts(action string) bool { return action == "CASCADE" || action == "SET NULL" }

// setsColumns reports that an action of a key can change its own columns.
func setsColumns(key schema.ForeignKey) bool { return acts(key.OnUpdate) || key.OnDelete == "SET NULL" }

// cascades are the keys of a table whose actions never reach the log, and are carried out on the target instead.
func (p *planner) cascades(m *member) []schema.ForeignKey {
	if !p.Settings.Follow || p.Settings.History || !p.sourceTraits.LogLacksCascades {
		return nil
	}
	return those(m.ForeignKeys, func(key schema.ForeignKey) bool { return acts(key.OnDelete) || acts(key.OnUpdate) })
}

func (p *planner) refuseCascade(m *member, key schema.ForeignKey, fault string) {
	p.refuse("table %s: what its foreign key %s cascades to is not in the source's log, and --follow must do the same on the target; %s", m.label, key.Name, fault)
}

// refuseCascades refuses those for which the target would know too little.
func (p *planner) refuseCascades() {
	selected := those(p.members, isSelected)
	for _, m := range selected {
		for _, key := range p.cascades(m) {
			parent, leaveOut := p.member(key.Parent), spelling.Flag("exclude", m.label)
			if parent == nil || parent.table == nil {
				label := spellTable(key.Parent, p.Source.Server.DefaultSchema)
				p.refuseCascade(m, key, "that needs table "+label+"; select it too, or use "+leaveOut)
				continue
			}
			if gone := m.firstLeftOut(key.Columns...); gone != "" {
				p.refuseCascade(m, key, "that needs column "+gone+"; take it out of --exclude-columns, or use "+leaveOut)
			}
			if gone := parent.firstLeftOut(key.ParentColumns...); gone != "" {
				p.refuseCascade(m, key, "that needs column "+gone+" of "+parent.label+"; take it out of --exclude-columns, or use "+leaveOut)
			}
			if m.table.Filter == "" {
				continue
			}
			if at := slices.IndexFunc(selected, func(child *member) bool { return p.passesOn(m, key, child) }); at >= 0 {
				p.refuseCascade(m, key, "it goes on to "+selected[at].label+", also through rows that the filter keeps out; drop the --where of "+m.label+
					", or use "+spelling.Flag("exclude", selected[at].label))
			}
			if named := those(setBy(m, key), func(column string) bool { return mentions(m.table.Filter, column) }); len(named) > 0 {
				p.refuseCascade(m, key, "it changes column "+named[0]+", and so which rows meet the filter; keep that column out of the --where")
			}
		}
	}
}

// passesOn reports that what a key does to its table can set off a key of the child.
func (p *planner) passesOn(m *member, key schema.ForeignKey, child *member) bool {
	return slices.ContainsFunc(p.cascades(child), func(next schema.ForeignKey) bool {
		changed := slices.ContainsFunc(setBy(m, key), func(column string) bool { return slices.Contains(next.ParentColumns, column) })
		return next.Parent == m.Name && (key.OnDelete == "CASCADE" && acts(next.OnDelete) || changed && acts(next.OnUpdate))
	})
}

// setBy names the columns that an action of a key can change, and then those that are computed from them.
func setBy(m *member, key schema.ForeignKey) []string {
	if !setsColumns(key) {
		return nil
	}
	set := slices.Clone(key.Columns)
	for _, c := range m.Columns { // each is computed from earlier ones
		if c.Computed != nil && slices.ContainsFunc(c.Computed.Columns, func(used string) bool { return slices.Contains(set, used) }) {
			set = append(set, c.Name)
		}
	}
	return set
}

// refuseStaleColumns refuses a loaded column that the source computes anew after a cascade.
func (p *planner) refuseStaleColumns(m *member) {
	for _, key := range p.cascades(m) {
		for _, name := range setBy(m, key) {
			if pair := m.table.pairOf(name); pair != nil && pair.From.Generated && !pair.To.Generated {
				p.refuseCascade(m, key, "that changes the generated column "+name+", which the target does not compute; use "+m.table.excludeFlag(name))
			}
		}
	}
}

var plainLiteral = regexp.MustCompile(`'[^']*'`)

// mentions errs towards true where it cannot be sure what is a literal.
func mentions(filter, column string) bool {
	if !strings.ContainsAny(filter, "\\\"`#") && !strings.Contains(filter, "--") && !strings.Contains(filter, "/*") {
		filter = plainLiteral.ReplaceAllString(filter, "''")
	}
	const edge = `[^\pL\pN_$]`
	name := strings.NewReplacer("`", "``?", `"`, `""?`).Replace(regexp.QuoteMeta(column))
	found, err := regexp.MatchString(`(?i)(^|`+edge+`)`+name+`($|`+edge+`)`, filter)
	return found || err != nil
}
