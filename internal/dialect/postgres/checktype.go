package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

var _ dialect.TypeChecker = (*database)(nil)

// CheckType makes a temporary table and rolls it back, since a cast does not take all that a column does.
func (d *database) CheckType(ctx context.Context, sql string, before []dialect.Step) error {
	const syntaxError, badModifier, noSuchObject, noSuchSchema = "42601", "22023", "42704", "3F000"
	conn, err := d.Writer(ctx)
	if err == nil {
		defer conn.Release()
		err = conn.Begin(ctx)
	}
	if err == nil {
		_, err = conn.Exec(ctx, "CREATE TEMPORARY TABLE levada_type (c "+sql+")")
	}
	switch refusal, refused := errors.AsType[*serverError](err); {
	case !refused:
	case refusal.Code == syntaxError, refusal.Code == badModifier,
		(refusal.Code == noSuchObject || refusal.Code == noSuchSchema) && !mayMake(before, sql):
		return err
	}
	return nil
}

// mayMake reports that a step names the type or its collation, or adds an extension, which may bring any.
func mayMake(steps []dialect.Step, sql string) bool {
	names := strings.FieldsFunc(strings.ToLower(sql), func(r rune) bool { return strings.ContainsRune(` ."()[],`, r) })
	return slices.ContainsFunc(steps, func(step dialect.Step) bool {
		what := strings.Fields(strings.ToLower(step.What))
		return slices.Contains(what, "extension") || slices.ContainsFunc(what, func(word string) bool { return slices.Contains(names, word) })
	})
}
