package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

// utf8Pattern matches well-formed UTF-8 in a database whose characters are bytes.
const utf8Pattern = `^(?:[\x01-\x7f]|[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]|` +
	`(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf][\x80-\xbf])*$`

// notUTF8SQL names some texts of the catalogue that are not UTF-8, with their bytes escaped.
const notUTF8SQL = `SELECT pg_catalog.encode(pg_catalog.convert_to(
	what || ' ' || pg_catalog.pg_describe_object(class, id, part), 'SQL_ASCII'), 'escape') AS place
FROM (SELECT 'the name of', tableoid, oid, 0, nspname::text FROM pg_catalog.pg_namespace
	UNION ALL SELECT 'the name of', tableoid, oid, 0, relname::text FROM pg_catalog.pg_class
	UNION ALL SELECT 'the name of', 'pg_catalog.pg_class'::regclass, attrelid, attnum, attname::text FROM pg_catalog.pg_attribute
	UNION ALL SELECT 'the name of', tableoid, oid, 0, typname::text FROM pg_catalog.pg_type WHERE typrelid = 0 AND typelem = 0
	UNION ALL SELECT 'the name of', tableoid, oid, 0, conname::text FROM pg_catalog.pg_constraint
	UNION ALL SELECT 'the name of', tableoid, oid, 0, tgname::text FROM pg_catalog.pg_trigger
	UNION ALL SELECT 'the name of', tableoid, oid, 0, proname::text FROM pg_catalog.pg_proc
	UNION ALL SELECT 'a label of', 'pg_catalog.pg_type'::regclass, enumtypid, 0, enumlabel::text FROM pg_catalog.pg_enum
	UNION ALL SELECT 'the comment on', classoid, objoid, objsubid, description FROM pg_catalog.pg_description
	UNION ALL SELECT 'the default of', 'pg_catalog.pg_class'::regclass, adrelid, adnum, pg_catalog.pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef
	UNION ALL SELECT 'the definition of', tableoid, oid, 0, pg_catalog.pg_get_constraintdef(oid) FROM pg_catalog.pg_constraint WHERE contype = 'c'
) AS texts (what, class, id, part, spelled)
WHERE (id >= ` + firstUserOID + ` OR class = 'pg_catalog.pg_namespace'::regclass) AND spelled COLLATE "C" !~ '` + utf8Pattern + `' LIMIT 5`

// explainEncoding adds the cause and the fix to an error from reading the catalogue, if
// the server would not send some of it: SQL_ASCII stores any bytes, and converts none.
func (l *link) explainEncoding(ctx context.Context, err error) error {
	const invalidBytes = "22021"
	refusal, ok := errors.AsType[*serverError](err)
	if !ok || refusal.Code != invalidBytes || l.pg.ParameterStatus("server_encoding") != "SQL_ASCII" {
		return err
	}
	var places []string
	// The search fails inside an aborted transaction, and the hint then names no place.
	_ = l.each(ctx, notUTF8SQL, func(e entry) { places = append(places, e.text("place")) })
	if len(places) == 0 {
		places = []string{"a name, a comment or a definition"}
	}
	return dialect.Errorf(dialect.CauseOf(err), "%w: the database's encoding is SQL_ASCII, and it has bytes that are not UTF-8 in %s; "+
		"rewrite those in UTF-8 (psql can name them with PGCLIENTENCODING=SQL_ASCII), or restore the output of "+
		"pg_dump --encoding=LATIN1, or whichever encoding they are in, into a UTF8 database", err, strings.Join(places, ", "))
}
