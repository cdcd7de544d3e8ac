package mysql

// CONTRACT: placeholders, to be deleted by whoever writes the real ones.

import (
	"context"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
)

func (syntax) Typical(string) schema.Server                            { panic("CONTRACT") }
func (syntax) Naming(schema.Server) dialect.Naming                     { panic("CONTRACT") }
func (syntax) Design(*schema.Catalogue, schema.Server) *dialect.Design { panic("CONTRACT") }
func (syntax) Empty([]*schema.Definition) []dialect.Step               { panic("CONTRACT") }
func (syntax) Drop([]*schema.Definition) []dialect.Step                { panic("CONTRACT") }
func (syntax) Suspend(*schema.Definition, schema.ForeignKey) (dialect.Step, dialect.KeyDesign) {
	panic("CONTRACT")
}
func (syntax) Finish(*schema.Definition, map[string]int64, schema.Server) []dialect.Step {
	panic("CONTRACT")
}
func (*conn) Survey(context.Context) (schema.Server, error) { panic("CONTRACT") }
func (*conn) Catalogue(context.Context, func(string) bool) (*schema.Catalogue, error) {
	panic("CONTRACT")
}
func (*conn) Capture(context.Context) ([]dialect.Requirement, error) { panic("CONTRACT") }
func (view) Weakness() string                                        { panic("CONTRACT") }
func (view) Mark() string                                            { panic("CONTRACT") }
