package oracle

import (
	"context"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// policies has the tables of which the server would give the user only some rows, or
// masked values, with no error. It is read once. Each has the privilege that would exempt the user.
type policies map[schema.TableName]string

var policyQueries = []struct{ exemption, sql string }{
	{"EXEMPT ACCESS POLICY", "SELECT object_owner, object_name FROM all_policies WHERE enable = 'YES' AND sel = 'YES'"},
	// Only a user with SELECT_CATALOG_ROLE may look here.
	{"EXEMPT REDACTION POLICY", "SELECT object_owner, object_name FROM redaction_policies WHERE enable = 'YES'"},
}

func (l *link) policies(ctx context.Context) (policies, error) {
	if known := l.db.policies.Load(); known != nil {
		return *known, nil
	}
	found := policies{}
	for _, query := range policyQueries {
		if l.server.grants(query.exemption) || l.server.user == "SYS" {
			continue
		}
		tables, err := l.texts(ctx, query.sql)
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		for _, row := range tables {
			found[schema.TableName{Schema: row[0], Name: row[1]}] = query.exemption
		}
	}
	l.db.policies.Store(&found)
	return found, nil
}

// checkPolicies refuses a query that names such a table, with its schema or after FROM or JOIN.
func (l *link) checkPolicies(ctx context.Context, sql string) error {
	if l.db.config.acceptsPolicies {
		return nil
	}
	guarded, err := l.policies(ctx)
	if len(guarded) == 0 {
		return err
	}
	var previous, beforeThat token
	for t := range tokens(sql) {
		if t.isBlank() {
			continue
		}
		table := schema.TableName{Name: t.name()}
		if previous.text == "." {
			table.Schema = beforeThat.name()
		} else if previous.name() == "FROM" || previous.name() == "JOIN" {
			table.Schema = l.server.schema
		}
		if exemption := guarded[table]; exemption != "" {
			return dialect.Errorf(dialect.Denied, "table %s has a policy that may hide rows or mask values; GRANT %s TO %s, "+
				"or add policies=accept to the URL to read what the policy lets through", table, exemption, l.server.user)
		}
		previous, beforeThat = t, previous
	}
	return nil
}
