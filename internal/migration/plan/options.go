package plan

import "math"

const maxWorkers = 256

// Options lists every setting.
func Options() []Option {
	return []Option{
		{
			Name: "tables", Form: Repeated, Maps: true, Aliases: []string{"table", "include"}, fromKeys: membersOf,
			Help: "take only these `tables` and views, parted by commas; % or * stands for any text",
			read: collect(readTables, func(s *Settings) *[]setting { return &s.tables }),
		},
		{
			Name: "exclude", Form: Repeated, Maps: true, Aliases: []string{"exclude-tables"}, fromKeys: membersOf,
			Help: "leave out these `tables`, parted by commas; % or * stands for any text",
			read: collect(readTables, func(s *Settings) *[]setting { return &s.exclude }),
		},
		{
			Name: "rename-schema", Form: Repeated, Maps: true, Aliases: []string{"rename-schemas"}, fromKeys: valueOfTable,
			Help: "put the tables of a schema or a MySQL database in another, as `OLD=NEW`",
			read: collect(readSchemaRenames, func(s *Settings) *[]setting { return &s.renameSchemas }),
		},
		{
			Name: "rename-table", Form: Repeated, Maps: true, Aliases: []string{"rename-tables"}, fromKeys: valueOfTable,
			Help: "give a table another name, as `OLD=NEW`",
			read: collect(readTableRenames, func(s *Settings) *[]setting { return &s.renameTables }),
		},
		{
			Name: "rename-column", Form: Repeated, Maps: true, Aliases: []string{"rename-columns"}, fromKeys: valueOfColumn,
			Help: "give a column another name, as `TABLE.OLD=NEW`",
			read: collect(readColumnRenames, func(s *Settings) *[]setting { return &s.renameColumns }),
		},
		{
			Name: "exclude-columns", Form: Repeated, Maps: true, Aliases: []string{"exclude-column"}, fromKeys: membersOf,
			Help: "leave out these columns, each as `TABLE.COLUMN`, parted by commas",
			read: collect(readColumns, func(s *Settings) *[]setting { return &s.excludeColumns }),
		},
		{
			Name: "where", Form: Repeated, Maps: true, Aliases: []string{"filter", "filters"}, fromKeys: valueOfTable,
			Help: "take only the rows that meet a condition in the source's SQL, as `TABLE=CONDITION`",
			read: collect(readFilter, func(s *Settings) *[]setting { return &s.filters }),
		},
		{
			Name: "query", Form: Repeated, Maps: true, Aliases: []string{"queries"}, fromKeys: valueOfTable,
			Help: "fill a table with the result of a query on the source, as `TABLE=SQL`",
			read: collect(readQuery, func(s *Settings) *[]setting { return &s.queries }),
		},
		{
			Name: "names", Maps: true, Default: "auto", Choices: []string{"auto", "keep", "lower", "upper", "snake"},
			Help: "the `style` of names on the target; auto keeps them, but folds their case to and from Oracle",
			read: readText(func(s *Settings) *string { return &s.Names }, nil),
		},
		{
			Name: "type", Form: Repeated, Maps: true, Aliases: []string{"types"}, fromKeys: valueOfColumn,
			Help: "give a column a type in the target's SQL, as `TABLE.COLUMN=TYPE`",
			read: collect(readType, func(s *Settings) *[]setting { return &s.types }),
		},
		{
			Name: "rule", Form: Repeated, Maps: true, Aliases: []string{"rules"}, fromKeys: ruleOfScope,
			Help: "change values that the target cannot hold, as `[TABLE[.COLUMN]:]NAME=ACTION`, such as zero-date=null",
			read: collect(readRules, func(s *Settings) *[]setting { return &s.rules }),
		},
		{
			Name: "format", Choices: formats, Help: "the `format` of the files when the target is a bucket; the first is the default",
			read: readText(func(s *Settings) *string { return &s.Format }, nil),
		},
		{
			Name: "on-existing", Default: "refuse", Choices: []string{"refuse", "append", "truncate", "replace"},
			Help: "the `action` for a target table that has rows",
			read: readText(func(s *Settings) *string { return &s.OnExisting }, nil),
		},
		{
			Name: "on-restart", Default: "resume", Choices: []string{"resume", "truncate", "replace"},
			Help: "the `action` for a table that an earlier run left unfinished",
			read: readText(func(s *Settings) *string { return &s.OnRestart }, nil),
		},
		{
			Name: "reload", Form: Repeated, fromKeys: membersOf,
			Help: "copy these `tables` again, though an earlier run has finished them",
			read: collect(readTables, func(s *Settings) *[]setting { return &s.reload }),
		},
		switchOption("schema-only", "make the tables, and copy no rows", func(s *Settings) *bool { return &s.SchemaOnly }),
		switchOption("data-only", "copy rows into tables that exist, and make none", func(s *Settings) *bool { return &s.DataOnly }),
		{
			Name: "strategy", Default: "auto", Choices: []string{"auto", "chunk", "split"},
			Help: "the `way` to read a table: in ranges of a key, or with one query that is split afterwards",
			read: readText(func(s *Settings) *string { return &s.Strategy }, nil),
		},
		{
			Name: "chunk-size", Default: "16MiB", Help: "the `size` that chunks aim at",
			read: readChunkSize,
		},
		{
			Name: "chunk-rows", Help: "put this many `rows` in a chunk, whatever their size",
			read: func(s *Settings, text string) (err error) {
				s.ChunkRows, err = readCount(text, 1, math.MaxInt32)
				return err
			},
		},
		{
			Name: "workers", Default: "4", Help: "the `number` of chunks to read, and to write, at once",
			read: func(s *Settings, text string) error {
				workers, err := readCount(text, 1, maxWorkers)
				s.Workers = int(workers)
				return err
			},
		},
		{
			Name: "max-rate", OfFlow: true, Help: "read at most this `rate` from the source in a second, such as 20MB or \"5000 rows\"; with --nats, on each machine",
			read: readText(func(s *Settings) *string { return &s.MaxRate }, checkRate),
		},
		{
			Name: "max-rejects", Default: "10000", Help: "stop once more than this `number` of rows are set aside; or unlimited",
			read: readMaxRejects,
		},
		switchOption("verify", "compare every value after the copy", func(s *Settings) *bool { return &s.Verify }),
		switchOption("no-recheck", "do not verify the tables that were read from more than one snapshot",
			func(s *Settings) *bool { return &s.NoRecheck }),
		switchOption("incremental", "upsert the rows past each table's watermark, and reload the tables that have none",
			func(s *Settings) *bool { return &s.Incremental }),
		{
			Name: "watermark", Form: Repeated, Aliases: []string{"watermarks"}, fromKeys: valueOfTable,
			Help: "the column that grows when a row changes, as `[TABLE=]COLUMN`",
			read: collect(readWatermarks, func(s *Settings) *[]setting { return &s.watermarks }),
		},
		{
			Name: "look-back", Help: "read again this far below each watermark: an `amount` such as 5m or 1000",
			read: readText(func(s *Settings) *string { return &s.LookBack }, checkLookBack),
		},
		switchOption("follow", "after the copy, go on applying the source's changes until levada cutover",
			func(s *Settings) *bool { return &s.Follow }),
		{
			Name: "from-position", Help: "copy nothing, and follow from this `position`: GTIDs, or PostgreSQL's SLOT[@LSN]",
			read: readText(func(s *Settings) *string { return &s.FromPosition }, nil),
		},
		{
			Name: "on-schema-change", Default: "carry", Choices: []string{"carry", "halt", "accept"},
			Help: "the `action` when a followed table is altered: carry over a nullable column or a wider type, halt, or accept the target as you have altered it",
			read: readText(func(s *Settings) *string { return &s.OnSchemaChange }, nil),
		},
		{
			Name: "max-backlog", OfFlow: true, Default: "32GiB", Help: "the `size` of rows, and of changes, that may wait for one target before the source and the others wait too",
			read: readBacklog,
		},
		{
			Name: "compression", OfFlow: true, Help: "the `codec` of what waits in the repository: none, snappy, zstd or zstd-LEVEL (default: snappy with --follow or several targets)",
			read: readCompression,
		},
		switchOption("moved", "accept that the source or the target was moved to another server, or restored, since the last run",
			func(s *Settings) *bool { return &s.Moved }),
	}
}
