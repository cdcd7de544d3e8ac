package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// planner is the work on one plan. Each phase reports all the faults that it can find.
type planner struct {
	*Plan
	source dialect.Database
	// naming is the target's.
	naming dialect.Naming
	style  func(name string) string
	// anyCase says that a pattern for tables ignores letter case even where some match it exactly.
	anyCase bool
	// sourceHasSchemas is false where the source's other schemas are other databases.
	sourceHasSchemas bool
	sameEngine       bool

	// members has every table, view and query of the source, parents before their heirs.
	members []*member
	// byName is keyed by the lower case of the name without its schema.
	byName map[string][]*member
	// schemas has the user's names for the source's schemas.
	schemas  map[string]string
	existing map[schema.TableName]*schema.Definition
	names    *registry
	// idle has the source's schemas whose tables claim no names.
	idle map[string]bool

	reasons []string
}

// member is a table of the source, whether or not it is selected.
type member struct {
	*schema.Definition
	// label is Table.Name.
	label          string
	parents, heirs []*member
	// query is the user's, and union reads some of its partitions.
	query, union       string
	selected, excluded bool
	// merged says that it holds the rows of its partitions.
	merged bool
	// leaves are the selected partitions that hold those rows.
	leaves []*member
	asks

	target *claim
	// constraints has a claim for each index, foreign key and check, in that order.
	constraints []*claim
	// columns gives the target's name for each column that it gets.
	columns map[string]string
	table   *Table
}

// Make plans as if every table were to be created. What the user must mend is a
// *Refusal. A target that is a file which does not exist is empty, and is not made.
func Make(ctx context.Context, settings Settings, source dialect.Database, target Target) (*Plan, error) {
	p := &planner{Plan: &Plan{Settings: settings, designer: target.Designer, sourceTraits: source.Traits()}, source: source}
	if p.refuseUnfollowable(); len(p.reasons) > 0 {
		return nil, &Refusal{p.reasons}
	}
	if err := p.readCatalogues(ctx, target); err != nil {
		return nil, err
	}
	p.enrol()
	if err := p.describeQueries(ctx); err != nil {
		return nil, err
	}
	for _, phase := range [][]func(){
		{}, // the faults of a query would show again as columns that are missing
		{p.resolveSchemas, p.choose, p.refusePartlySeen, p.resolveAsks},
		{p.nameTables, p.refuseSelfCopies, p.mergePartitions, p.nameConstraints, p.want, p.wantHistories, p.narrowCounters},
		{p.findFeeds, p.refuseCascades},
	} {
		for _, step := range phase {
			step()
		}
		if len(p.reasons) > 0 {
			return nil, &Refusal{p.reasons}
		}
	}
	if err := p.checkFilters(ctx); err != nil {
		return nil, err
	}
	p.design()
	if p.checkTypes(ctx, target.Database); len(p.reasons) > 0 {
		return nil, &Refusal{p.reasons}
	}
	return p.Plan, nil
}

func (p *planner) refuse(format string, args ...any) {
	p.reasons = append(p.reasons, spelling.Printable(fmt.Sprintf(format, args...)))
}

func (p *planner) readCatalogues(ctx context.Context, target Target) (err error) {
	p.Source, err = dialect.ReadCatalogue(ctx, p.source.Reader, func(name string) bool {
		return slices.ContainsFunc(p.Settings.tables, func(s setting) bool { return len(s.subject) > 1 && s.subject[0].matches(name, true) })
	})
	if err != nil {
		return fmt.Errorf("read the source's catalogue: %w", err)
	}
	p.Target = &schema.Catalogue{Server: target.Server}
	if target.Database != nil {
		p.designer = target.Database
		p.Target, err = p.readTarget(ctx, target.Database)
		if server, absent := dialect.Unmade(target.Database, err); absent {
			p.Target = &schema.Catalogue{Server: server}
		} else if err != nil {
			return fmt.Errorf("read the target's catalogue: %w", err)
		}
	}
	p.naming = p.designer.Naming(p.Target.Server)
	source := p.source.Naming(p.Source.Server)
	p.sourceHasSchemas = source.Schemas
	p.chooseStyle(source)
	if source.Catalogues {
		p.anyCase = source.Folds(dialect.TableName)
		p.dropDatabase()
	}
	p.looseSource = p.source.Keeping(schema.Type{}) == dialect.Loose
	p.sameEngine = p.Source.Server.Engine == p.Target.Server.Engine
	p.existing = make(map[schema.TableName]*schema.Definition, len(p.Target.Tables))
	for _, table := range p.Target.Tables {
		p.existing[p.keyOf(table.Name)] = table
	}
	return nil
}

// readTarget includes the databases whose foreign keys refer to a destination, since emptying a table may break those.
func (p *planner) readTarget(ctx context.Context, target dialect.Database) (*schema.Catalogue, error) {
	conn, err := target.Reader(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	var referrers []string
	if finder, ok := conn.(dialect.ReferrerFinder); ok {
		if referrers, err = finder.Referrers(ctx, p.isDestination); err != nil {
			return nil, err
		}
	}
	return conn.Catalogue(ctx, func(name string) bool { return p.isDestination(name) || slices.Contains(referrers, name) })
}

// isDestination reports that a rename sends tables to this schema.
func (p *planner) isDestination(name string) bool {
	return slices.ContainsFunc(p.Settings.renameSchemas, func(s setting) bool { return strings.EqualFold(s.name[0].text, name) }) ||
		slices.ContainsFunc(p.Settings.renameTables, func(s setting) bool { return len(s.name) > 1 && strings.EqualFold(s.name[0].text, name) })
}

// keyOf is equal for two names that the target takes for the same table.
func (p *planner) keyOf(name schema.TableName) schema.TableName {
	return schema.TableName{Schema: p.naming.Key(dialect.SchemaName, name.Schema), Name: p.naming.Key(dialect.TableName, name.Name)}
}

// enrol makes a member of every table of the source.
func (p *planner) enrol() {
	p.byName = make(map[string][]*member, len(p.Source.Tables))
	waiting := make(map[schema.TableName]*schema.Definition, len(p.Source.Tables))
	for _, table := range p.Source.Tables {
		waiting[table.Name] = table
	}
	var visit func(name schema.TableName)
	visit = func(name schema.TableName) {
		table := waiting[name]
		if table == nil {
			return
		}
		delete(waiting, name)
		for _, parent := range table.Parents {
			visit(parent)
		}
		m := p.add(table)
		for _, name := range table.Parents {
			if parent := p.member(name); parent != nil {
				m.parents, parent.heirs = append(m.parents, parent), append(parent.heirs, m)
			}
		}
	}
	for _, table := range p.Source.Tables {
		visit(table.Name)
	}
}

func (p *planner) add(table *schema.Definition) *member {
	m := &member{Definition: table, label: spellTable(table.Name, p.Source.Server.DefaultSchema)}
	key := strings.ToLower(table.Name.Name)
	p.members, p.byName[key] = append(p.members, m), append(p.byName[key], m)
	return m
}

func (p *planner) member(name schema.TableName) *member {
	for _, m := range p.byName[strings.ToLower(name.Name)] {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// design asks the target's dialect for the DDL, and settles what depends on that.
func (p *planner) design() {
	wanted := &schema.Catalogue{Server: p.Source.Server, Supports: p.Source.Supports, Others: p.Source.Others}
	if !p.sameEngine { // which makes none of them, and only says so
		wanted.Supports = those(wanted.Supports, func(s schema.Support) bool { return p.covers(s.Name) })
	}
	for _, t := range p.Tables {
		wanted.Tables = append(wanted.Tables, t.toDesign())
	}
	design := p.designer.Design(wanted, p.Target.Server)
	p.wanted, p.Preamble, p.Before, p.After = wanted, design.Preamble, design.Before, design.After
	p.notePartlySeen()
	p.noteLeftBehind()
	p.Notes = append(p.Notes, design.Notes...)
	for i, t := range p.Tables {
		t.Design, t.designed = design.Tables[i], design.Tables[i].Columns
		for i, column := range t.Wanted.Columns {
			t.Pairs = append(t.Pairs, Pair{From: t.Source.Column(column.Was), To: t.designed[i]})
		}
		m := p.member(t.Source.Name)
		if p.Settings.Follow {
			p.chooseToFollow(m)
		} else {
			p.chooseStrategy(t)
		}
		p.chooseWatermark(m)
		p.noteFolding(t)
		p.noteUnsigned(t)
		t.noteZones()
		t.Shape = shapeOf(t)
		t.Notes = slices.DeleteFunc(slices.Concat(t.lasting, t.Notes, t.Design.Notes), m.settledByRules)
		t.Notes = slices.DeleteFunc(t.Notes, t.isOfHistoryColumn)
		for i := range t.Notes {
			t.Notes[i].Table = t.Name
		}
	}
	if p.Settings.Follow && !p.Settings.History {
		p.putOffKeys()
	}
}
