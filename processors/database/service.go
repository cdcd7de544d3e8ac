package database

import (
	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
)

// CONTRACT: every body below is to be written.

// Services returns the declarations of the services that this family uses.
func Services() []flow.ServiceSpec { return nil }

// databaseProperty is how a processor names its Database service.
var databaseProperty = flow.Property{
	Name: "database", Type: flow.Service, ServiceType: "Database", Required: true,
	Description: "The Database service to use.",
	Aliases:     []string{"Database Connection Pooling Service", "put-db-record-dcbp-service"},
}

// service is an open Database service.
type service struct {
	dialect.Database
}

func serviceOf(config flow.Config) *service {
	return config.Service(databaseProperty.Name).(*service)
}
