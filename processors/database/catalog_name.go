package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/table/schema"
)

const catalogProperty = "database_name"

func catalogName(oldKey string) flow.Property {
	return flow.Property{
		Name: catalogProperty, Aliases: []string{"Database Name", "Catalog Name", oldKey}, Expression: true,
		Description: "On MySQL and MariaDB, the table's database. Elsewhere it can only be the URL's.",
	}
}

// inCatalog places a table in the database that database_name gives, which may be none.
func (s *service) inCatalog(ctx context.Context, table schema.TableName, catalog string) (schema.TableName, error) {
	if catalog = unquoteName(catalog); catalog == "" {
		return table, nil
	}
	if s.Traits().DatabasesAreSchemas {
		if table.Schema != "" && table.Schema != catalog {
			return table, setupFault{fmt.Errorf("the table is in %q but database_name is %q; remove one of them", table.Schema, catalog)}
		}
		return schema.TableName{Schema: catalog, Name: table.Name}, nil
	}
	own, err := s.ownName(ctx)
	if err == nil && !strings.EqualFold(own, catalog) {
		err = setupFault{fmt.Errorf("database_name is %q but the url leads to %q; name the database in the url", catalog, own)}
	}
	return table, err
}

func (s *service) ownName(ctx context.Context) (string, error) {
	s.mutex.Lock()
	name := s.name
	s.mutex.Unlock()
	if name != "" {
		return name, nil
	}
	server, err := s.survey(ctx)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.name = server.Database
	return s.name, err
}

func (s *service) survey(ctx context.Context) (schema.Server, error) {
	conn, err := s.Writer(ctx)
	if err != nil {
		return schema.Server{}, err
	}
	defer conn.Release()
	return conn.Survey(ctx)
}
