package mysql

import (
	"context"

	"github.com/levada-flow/levada/internal/dialect"
)

var _ dialect.TypeChecker = (*database)(nil)

// typeRefusals are for bad syntax, and an unknown character set, collation or type.
var typeRefusals = []uint16{1064, 1115, 1273, 4161}

// CheckType has the server parse a CREATE TABLE that is never run.
func (d *database) CheckType(ctx context.Context, sql string, _ []dialect.Step) error {
	conn, err := d.Writer(ctx)
	if err == nil {
		defer conn.Release()
		conn.Retire()
		if _, err = conn.Exec(ctx, "SET @levada_type = "+quoteText("CREATE TABLE levada_type (c "+sql+")")); err != nil {
			return nil //nolint:nilerr // it says nothing of the type
		}
		_, err = conn.Exec(ctx, "PREPARE levada_type FROM @levada_type")
	}
	if hasNumber(err, typeRefusals...) {
		return err
	}
	return nil
}
