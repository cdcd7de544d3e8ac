package sqlserver

// The queries that Describe and Catalogue share. Each calls the table o, and is
// followed by a condition on it. They need no privilege: the server shows a user
// the tables that the user may do something with, and hides only their expressions.

const (
	quotedObject = `QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name)`

	oneObject   = `o.object_id = @p1`
	userObjects = `o.is_ms_shipped = 0`
	// nearObjects spares a wait for each linked server.
	nearObjects = userObjects + ` AND NOT EXISTS (SELECT 1 FROM sys.synonyms y WHERE y.object_id = o.object_id AND PARSENAME(y.base_object_name, 4) IS NOT NULL)`
)

const objectsQuery = `/* levada: objects */ SELECT o.object_id AS id, SCHEMA_NAME(o.schema_id) AS schema_name, o.name, RTRIM(o.type) AS type,
  CONVERT(nvarchar(30), o.create_date, 126) AS created, y.base_object_name,
  CASE WHEN PARSENAME(y.base_object_name, 4) IS NULL AND COALESCE(PARSENAME(y.base_object_name, 3), DB_NAME()) = DB_NAME()
    THEN OBJECT_ID(y.base_object_name) END AS base_id,
  t.is_memory_optimized, t.durability, t.temporal_type, t.is_external, t.is_filetable, t.is_tracked_by_cdc, t.is_replicated,
  (SELECT MAX(1) FROM sys.triggers g WHERE g.parent_id = o.object_id AND g.is_disabled = 0) AS has_triggers,
  (SELECT SUM(DISTINCT POWER(2, e.type)) FROM sys.triggers g JOIN sys.trigger_events e ON e.object_id = g.object_id
    WHERE g.parent_id = o.object_id AND g.is_disabled = 0 AND g.is_instead_of_trigger = 1) AS instead_of,
  (SELECT MAX(1) FROM sys.indexes i WHERE i.object_id = o.object_id AND i.ignore_dup_key = 1) AS ignores_duplicates,
  (SELECT MAX(1) FROM sys.fulltext_indexes f WHERE f.object_id = o.object_id) AS has_full_text,
  (SELECT MAX(p.name) FROM sys.security_policies p JOIN sys.security_predicates r ON r.object_id = p.object_id
    WHERE r.target_object_id = o.object_id AND r.predicate_type = 0 AND p.is_enabled = 1) AS policy,
  (SELECT CAST(x.value AS nvarchar(max)) FROM sys.extended_properties x
    WHERE x.class = 1 AND x.major_id = o.object_id AND x.minor_id = 0 AND x.name = N'MS_Description') AS remark
FROM sys.objects o
  LEFT JOIN sys.tables t ON t.object_id = o.object_id
  LEFT JOIN sys.synonyms y ON y.object_id = o.object_id
WHERE o.type IN ('U', 'V', 'SN') AND `

// An alias type has an id from 256, and is given as what it stands for. 240 is every type that is made in .NET.
const columnsQuery = `/* levada: columns */ SELECT o.object_id AS id, c.column_id AS place, c.name,
  TYPE_NAME(CASE WHEN c.user_type_id < 256 OR c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END) AS type_name,
  CASE WHEN c.user_type_id > 256 AND c.system_type_id <> 240 THEN TYPE_NAME(c.user_type_id) END AS alias_name,
  c.max_length, c.precision AS digits, c.scale, c.collation_name, CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int) AS code_page,
  c.is_nullable, c.is_identity, c.is_computed, c.is_rowguidcol, c.is_sparse, c.is_column_set, c.is_filestream,
  c.generated_always_type, c.encryption_type, c.xml_collection_id, c.rule_object_id, c.is_masked,
  CASE WHEN c.is_masked = 0 THEN 1 WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK') = 1 THEN 1
    ELSE HAS_PERMS_BY_NAME(` + quotedObject + `, 'OBJECT', 'UNMASK', c.name, 'COLUMN') END AS is_clear,
  CASE WHEN c.default_object_id <> 0 THEN 1 ELSE 0 END AS has_default,
  d.name AS default_name, d.is_system_named AS default_is_unnamed, d.definition AS default_sql, m.definition AS computed_sql, m.is_persisted,
  CAST(i.seed_value AS decimal(38, 0)) AS seed, CAST(i.increment_value AS decimal(38, 0)) AS step, CAST(i.last_value AS decimal(38, 0)) AS last_given,
  (SELECT CAST(x.value AS nvarchar(max)) FROM sys.extended_properties x
    WHERE x.class = 1 AND x.major_id = c.object_id AND x.minor_id = c.column_id AND x.name = N'MS_Description') AS remark
FROM sys.objects o
  JOIN sys.columns c ON c.object_id = o.object_id
  LEFT JOIN sys.default_constraints d ON d.object_id = c.default_object_id
  LEFT JOIN sys.computed_columns m ON m.object_id = c.object_id AND m.column_id = c.column_id
  LEFT JOIN sys.identity_columns i ON i.object_id = c.object_id AND i.column_id = c.column_id
WHERE o.type IN ('U', 'V') AND `

// A synonym has no columns of its own. One that stands for a routine, or for nothing, gets no row here.
const synonymsQuery = `/* levada: synonyms */ SELECT o.object_id AS id, r.column_ordinal AS place, r.name,
  CASE WHEN r.system_type_id = 240 THEN r.user_type_name ELSE TYPE_NAME(r.system_type_id) END AS type_name,
  r.max_length, r.precision AS digits, r.scale, r.collation_name, CAST(COLLATIONPROPERTY(r.collation_name, 'CodePage') AS int) AS code_page,
  r.is_nullable, r.is_identity_column AS is_identity, r.is_computed_column AS is_computed
FROM sys.objects o
  CROSS APPLY sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + ` + quotedObject + `, NULL, 0) r
WHERE o.type = 'SN' AND r.error_number IS NULL AND `

// originsQuery traces the columns of views and synonyms to their tables. That compiles each,
// so it is done only where a rowversion (189), a mask or a policy may lie beneath.
const originsQuery = `/* levada: origins */ SELECT o.object_id AS id, r.name, r.source_server, r.source_database,
  r.source_schema AS schema_name, r.source_table, r.source_column
FROM sys.objects o
  CROSS APPLY sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + ` + quotedObject + `, NULL, 1) r
WHERE o.type IN ('V', 'SN') AND r.error_number IS NULL
  AND (o.type = 'SN' OR EXISTS (SELECT 1 FROM sys.columns c WHERE c.object_id = o.object_id AND c.system_type_id = 189)
    OR EXISTS (SELECT 1 FROM sys.masked_columns) OR EXISTS (SELECT 1 FROM sys.security_predicates))
  AND `

const indexesQuery = `/* levada: indexes */ SELECT o.object_id AS id, i.index_id, i.name, i.type, i.is_primary_key, i.is_unique, i.is_unique_constraint,
  i.is_disabled, i.ignore_dup_key, i.fill_factor, i.has_filter, i.filter_definition,
  c.name AS column_name, k.index_column_id, k.key_ordinal, k.is_descending_key, k.is_included_column
FROM sys.objects o
  JOIN sys.indexes i ON i.object_id = o.object_id
  JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
  JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE o.type = 'U' AND i.type > 0 AND i.is_hypothetical = 0 AND `
