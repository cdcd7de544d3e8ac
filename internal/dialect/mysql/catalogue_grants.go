package mysql

import (
	"context"
	"regexp"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// information_schema leaves out the tables and columns on which the user has no
// privilege, and gives no sign of that. The sign is in the server's errors: it says
// that a name is unknown only to a user who could have read it, by any grant or role.
const unknownName = "levada_no_such_name"

// readGrants finds where the catalogue may be incomplete. Beyond two queries, it
// costs one for each table that has no grant of SELECT as a whole.
func (r *schemaReader) readGrants(ctx context.Context) error {
	partial, err := r.link.denies(ctx, "1", schema.TableName{Schema: r.schema, Name: unknownName})
	if !partial {
		return err
	}
	r.catalogue.PartlySeen = append(r.catalogue.PartlySeen, r.schema)
	granted, err := r.link.grantedTables(ctx)
	for _, t := range r.tables {
		if err == nil && !granted[t.Name] {
			t.PartlySeen, err = r.link.denies(ctx, unknownName, t.Name)
		}
	}
	return err
}

// denies reports that the server refuses a read for want of a privilege.
func (l *link) denies(ctx context.Context, column string, table schema.TableName) (bool, error) {
	_, err := l.texts(ctx, "SELECT "+column+" FROM "+quoteTable(table)+" LIMIT 0")
	if cause := dialect.CauseOf(err); cause == dialect.Transient || ctx.Err() != nil {
		return false, err
	}
	return dialect.CauseOf(err) == dialect.Denied, nil
}

// tableGrant relies on SELECT coming first among the privileges.
var tableGrant = regexp.MustCompile(`^GRANT (?:ALL PRIVILEGES|SELECT)(?:, (?:` + namePattern + "|[^`])*?)? ON (" + namePattern + `)\.(` + namePattern + `) TO `)

// grantedTables are those that a grant of the user's, or of an active role, lets it read whole.
func (l *link) grantedTables(ctx context.Context) (map[schema.TableName]bool, error) {
	grants, err := l.texts(ctx, "SHOW GRANTS")
	tables := map[schema.TableName]bool{}
	for _, grant := range grants {
		if match := tableGrant.FindStringSubmatch(grant[0]); match != nil {
			tables[schema.TableName{Schema: unquoteName(match[1]), Name: unquoteName(match[2])}] = true
		}
	}
	return tables, err
}
