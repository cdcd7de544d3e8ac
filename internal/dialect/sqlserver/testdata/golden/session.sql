SET LANGUAGE us_english;
SET DATEFORMAT ymd;
SET TEXTSIZE 536870916;
SET ROWCOUNT 0;
SET LOCK_TIMEOUT -1;
SET ANSI_NULLS ON;
SET ANSI_NULL_DFLT_ON ON;
SET ANSI_PADDING ON;
SET ANSI_WARNINGS ON;
SET ARITHABORT ON;
SET CONCAT_NULL_YIELDS_NULL ON;
SET QUOTED_IDENTIFIER ON;
SET NUMERIC_ROUNDABORT OFF;
SET IMPLICIT_TRANSACTIONS OFF;
SET XACT_ABORT OFF;
SET NOCOUNT OFF
----
/* levada: session */ SELECT @@SPID AS id,
  (SELECT CONVERT(nvarchar(30), login_time, 126) FROM sys.dm_exec_sessions WHERE session_id = @@SPID) AS began,
  CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)) AS version, CAST(SERVERPROPERTY('EngineEdition') AS int) AS edition,
  DB_NAME() AS name, CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)) AS collation_name,
  CAST(COLLATIONPROPERTY(CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)), 'CodePage') AS int) AS code_page,
  SCHEMA_NAME() AS default_schema,
  (SELECT delayed_durability_desc FROM sys.databases WHERE name = DB_NAME()) AS durability
----
EXEC sys.sp_flush_log
----
/* levada: survey */ SELECT CAST(SERVERPROPERTY('ServerName') AS nvarchar(128)) AS server_name,
  CAST(SERVERPROPERTY('Edition') AS nvarchar(128)) AS edition, CONVERT(nvarchar(30), create_date, 126) AS created,
  CAST(service_broker_guid AS nvarchar(36)) AS lineage, compatibility_level, recovery_model_desc, snapshot_isolation_state_desc,
  is_read_committed_snapshot_on, delayed_durability_desc, is_read_only, is_cdc_enabled,
  (SELECT MAX(1) FROM sys.change_tracking_databases WHERE database_id = DB_ID()) AS tracks_changes,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'CREATE TABLE') AS may_create_table,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'CREATE SCHEMA') AS may_create_schema,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'VIEW DEFINITION') AS may_see_definitions,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'DATABASE', 'SELECT') AS may_select
FROM sys.databases WHERE name = DB_NAME()
----
/* levada: schemas */ SELECT name, HAS_PERMS_BY_NAME(QUOTENAME(name), 'SCHEMA', 'ALTER') AS may_alter,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'SCHEMA', 'SELECT') AS may_select,
  HAS_PERMS_BY_NAME(QUOTENAME(name), 'SCHEMA', 'VIEW DEFINITION') AS may_see_definitions
FROM sys.schemas WHERE schema_id NOT BETWEEN 2 AND 4 AND schema_id < 16384
----
/* levada: objects */ SELECT o.object_id AS id, SCHEMA_NAME(o.schema_id) AS schema_name, o.name, RTRIM(o.type) AS type,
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
WHERE o.type IN ('U', 'V', 'SN') AND o.is_ms_shipped = 0
----
/* levada: sequences */ SELECT SCHEMA_NAME(schema_id) AS schema_name, name, TYPE_NAME(system_type_id) AS type_name,
  [precision] AS digits, CAST(increment AS decimal(38, 0)) AS step, CAST(current_value AS decimal(38, 0)) AS last_given,
  CAST(minimum_value AS decimal(38, 0)) AS least_value, CAST(maximum_value AS decimal(38, 0)) AS greatest_value, is_cycling
FROM sys.sequences ORDER BY schema_id, name
----
/* levada: columns */ SELECT o.object_id AS id, c.column_id AS place, c.name,
  TYPE_NAME(CASE WHEN c.user_type_id < 256 OR c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END) AS type_name,
  CASE WHEN c.user_type_id > 256 AND c.system_type_id <> 240 THEN TYPE_NAME(c.user_type_id) END AS alias_name,
  c.max_length, c.precision AS digits, c.scale, c.collation_name, CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int) AS code_page,
  c.is_nullable, c.is_identity, c.is_computed, c.is_rowguidcol, c.is_sparse, c.is_column_set, c.is_filestream,
  c.generated_always_type, c.encryption_type, c.xml_collection_id, c.rule_object_id, c.is_masked,
  CASE WHEN c.is_masked = 0 THEN 1 WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK') = 1 THEN 1
    ELSE HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name), 'OBJECT', 'UNMASK', c.name, 'COLUMN') END AS is_clear,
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
WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0
----
/* levada: synonyms */ SELECT o.object_id AS id, r.column_ordinal AS place, r.name,
  CASE WHEN r.system_type_id = 240 THEN r.user_type_name ELSE TYPE_NAME(r.system_type_id) END AS type_name,
  r.max_length, r.precision AS digits, r.scale, r.collation_name, CAST(COLLATIONPROPERTY(r.collation_name, 'CodePage') AS int) AS code_page,
  r.is_nullable, r.is_identity_column AS is_identity, r.is_computed_column AS is_computed
FROM sys.objects o
  CROSS APPLY sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name), NULL, 0) r
WHERE o.type = 'SN' AND r.error_number IS NULL AND o.is_ms_shipped = 0 AND NOT EXISTS (SELECT 1 FROM sys.synonyms y WHERE y.object_id = o.object_id AND PARSENAME(y.base_object_name, 4) IS NOT NULL)
----
/* levada: origins */ SELECT o.object_id AS id, r.name, r.source_server, r.source_database,
  r.source_schema AS schema_name, r.source_table, r.source_column
FROM sys.objects o
  CROSS APPLY sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name), NULL, 1) r
WHERE o.type IN ('V', 'SN') AND r.error_number IS NULL
  AND (o.type = 'SN' OR EXISTS (SELECT 1 FROM sys.columns c WHERE c.object_id = o.object_id AND c.system_type_id = 189)
    OR EXISTS (SELECT 1 FROM sys.masked_columns) OR EXISTS (SELECT 1 FROM sys.security_predicates))
  AND o.is_ms_shipped = 0 AND NOT EXISTS (SELECT 1 FROM sys.synonyms y WHERE y.object_id = o.object_id AND PARSENAME(y.base_object_name, 4) IS NOT NULL)
----
/* levada: indexes */ SELECT o.object_id AS id, i.index_id, i.name, i.type, i.is_primary_key, i.is_unique, i.is_unique_constraint,
  i.is_disabled, i.ignore_dup_key, i.fill_factor, i.has_filter, i.filter_definition,
  c.name AS column_name, k.index_column_id, k.key_ordinal, k.is_descending_key, k.is_included_column
FROM sys.objects o
  JOIN sys.indexes i ON i.object_id = o.object_id
  JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
  JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE o.type = 'U' AND i.type > 0 AND i.is_hypothetical = 0 AND o.is_ms_shipped = 0
----
/* levada: foreign keys */ SELECT f.parent_object_id AS id, f.name, f.referenced_object_id AS parent_id,
  f.delete_referential_action_desc AS on_delete, f.update_referential_action_desc AS on_update, f.is_disabled, f.is_not_trusted,
  COL_NAME(k.parent_object_id, k.parent_column_id) AS column_name, COL_NAME(k.referenced_object_id, k.referenced_column_id) AS parent_column
FROM sys.foreign_keys f JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
ORDER BY f.name, f.object_id, k.constraint_column_id
----
/* levada: checks */ SELECT parent_object_id AS id, name, definition, is_disabled, is_not_trusted FROM sys.check_constraints ORDER BY name
----
/* levada: triggers */ SELECT parent_id AS id, name, is_disabled FROM sys.triggers WHERE parent_class = 1 AND is_ms_shipped = 0 ORDER BY name
----
/* levada: sizes */ SELECT p.object_id AS id, p.index_id, MAX(p.partition_number) AS parts, MAX(p.data_compression) AS compression,
  SUM(CASE WHEN a.type = 1 THEN p.rows ELSE 0 END) AS row_count, SUM(a.used_pages) AS pages
FROM sys.partitions p JOIN sys.allocation_units a ON a.container_id = p.partition_id
GROUP BY p.object_id, p.index_id
----
/* levada: routines */ SELECT SCHEMA_NAME(schema_id) AS schema_name, name, RTRIM(type) AS type FROM sys.objects
WHERE is_ms_shipped = 0 AND type IN ('P', 'PC', 'FN', 'IF', 'TF', 'FS', 'FT', 'AF', 'SP') ORDER BY schema_id, name
----
/* levada: objects */ SELECT o.object_id AS id, SCHEMA_NAME(o.schema_id) AS schema_name, o.name, RTRIM(o.type) AS type,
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
WHERE o.type IN ('U', 'V', 'SN') AND o.object_id = OBJECT_ID(@p1)
----
/* levada: objects */ SELECT o.object_id AS id, SCHEMA_NAME(o.schema_id) AS schema_name, o.name, RTRIM(o.type) AS type,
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
WHERE o.type IN ('U', 'V', 'SN') AND LOWER(o.name) = LOWER(@p1) AND LOWER(SCHEMA_NAME(o.schema_id)) = LOWER(@p2)
----
/* levada: synonyms */ SELECT o.object_id AS id, r.column_ordinal AS place, r.name,
  CASE WHEN r.system_type_id = 240 THEN r.user_type_name ELSE TYPE_NAME(r.system_type_id) END AS type_name,
  r.max_length, r.precision AS digits, r.scale, r.collation_name, CAST(COLLATIONPROPERTY(r.collation_name, 'CodePage') AS int) AS code_page,
  r.is_nullable, r.is_identity_column AS is_identity, r.is_computed_column AS is_computed
FROM sys.objects o
  CROSS APPLY sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name), NULL, 0) r
WHERE o.type = 'SN' AND r.error_number IS NULL AND o.object_id = @p1
----
/* levada: objects */ SELECT o.object_id AS id, SCHEMA_NAME(o.schema_id) AS schema_name, o.name, RTRIM(o.type) AS type,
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
WHERE o.type IN ('U', 'V', 'SN') AND o.object_id = @p1
----
/* levada: columns */ SELECT o.object_id AS id, c.column_id AS place, c.name,
  TYPE_NAME(CASE WHEN c.user_type_id < 256 OR c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END) AS type_name,
  CASE WHEN c.user_type_id > 256 AND c.system_type_id <> 240 THEN TYPE_NAME(c.user_type_id) END AS alias_name,
  c.max_length, c.precision AS digits, c.scale, c.collation_name, CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int) AS code_page,
  c.is_nullable, c.is_identity, c.is_computed, c.is_rowguidcol, c.is_sparse, c.is_column_set, c.is_filestream,
  c.generated_always_type, c.encryption_type, c.xml_collection_id, c.rule_object_id, c.is_masked,
  CASE WHEN c.is_masked = 0 THEN 1 WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK') = 1 THEN 1
    ELSE HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name), 'OBJECT', 'UNMASK', c.name, 'COLUMN') END AS is_clear,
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
WHERE o.type IN ('U', 'V') AND o.object_id = @p1
----
/* levada: indexes */ SELECT o.object_id AS id, i.index_id, i.name, i.type, i.is_primary_key, i.is_unique, i.is_unique_constraint,
  i.is_disabled, i.ignore_dup_key, i.fill_factor, i.has_filter, i.filter_definition,
  c.name AS column_name, k.index_column_id, k.key_ordinal, k.is_descending_key, k.is_included_column
FROM sys.objects o
  JOIN sys.indexes i ON i.object_id = o.object_id
  JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
  JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE o.type = 'U' AND i.type > 0 AND i.is_hypothetical = 0 AND o.object_id = @p1
----
/* levada: origins */ SELECT o.object_id AS id, r.name, r.source_server, r.source_database,
  r.source_schema AS schema_name, r.source_table, r.source_column
FROM sys.objects o
  CROSS APPLY sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name), NULL, 1) r
WHERE o.type IN ('V', 'SN') AND r.error_number IS NULL
  AND (o.type = 'SN' OR EXISTS (SELECT 1 FROM sys.columns c WHERE c.object_id = o.object_id AND c.system_type_id = 189)
    OR EXISTS (SELECT 1 FROM sys.masked_columns) OR EXISTS (SELECT 1 FROM sys.security_predicates))
  AND o.object_id = @p1
----
/* levada: recount */ SELECT SUM(CAST((DATALENGTH(CAST(c0 AS nvarchar(max))) - DATALENGTH(REPLACE(CAST(c0 AS nvarchar(max)) COLLATE Latin1_General_BIN2, NCHAR(65533), N''))) / 2 AS bigint)) AS n0, SUM(CAST(CASE WHEN CAST(SQL_VARIANT_PROPERTY(c0, 'BaseType') AS nvarchar(128)) IN ('decimal', 'numeric', 'money', 'smallmoney') THEN 1 ELSE 0 END AS bigint)) AS n1, SUM(CAST(CASE WHEN CAST(SQL_VARIANT_PROPERTY(c0, 'BaseType') AS nvarchar(128)) IN ('uniqueidentifier') THEN 1 ELSE 0 END AS bigint)) AS n2, SUM(CAST(CASE WHEN CAST(SQL_VARIANT_PROPERTY(c0, 'BaseType') AS nvarchar(128)) IN ('time') THEN 1 ELSE 0 END AS bigint)) AS n3 FROM (SELECT guessed FROM t
) AS q (c0)
----
/* levada: view */ SELECT snapshot_isolation_state, is_read_only, is_in_standby,
  CAST(DATABASEPROPERTYEX(name, 'Updateability') AS nvarchar(128)) AS updateability, MIN_ACTIVE_ROWVERSION() AS oldest
FROM sys.databases WHERE name = DB_NAME()
----
/* levada: readable */ SELECT SCHEMA_NAME(schema_id) AS schema_name, name, is_memory_optimized FROM sys.tables
WHERE is_ms_shipped = 0 AND is_external = 0
  AND HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(schema_id)) + N'.' + QUOTENAME(name), 'OBJECT', 'SELECT') = 1
ORDER BY object_id
----
SET DEADLOCK_PRIORITY LOW;
SET LOCK_TIMEOUT 5000;
SELECT TOP (1) 1 FROM [dbo].[customer] WITH (TABLOCK, HOLDLOCK);
SELECT TOP (1) 1 FROM [dbo].[sale] WITH (TABLOCK, HOLDLOCK);
SELECT TOP (1) 1 FROM [dbo].[secret] WITH (TABLOCK, HOLDLOCK);
SELECT TOP (1) 1 FROM [dbo].[tenant] WITH (TABLOCK, HOLDLOCK)
----
EXEC sys.sp_set_session_context N'levada_ceiling', 0x00000000000007d1
----
SELECT TOP (1) 1 FROM [dbo].[customer]
----
/* levada: isolation */ SELECT transaction_isolation_level FROM sys.dm_exec_sessions WHERE session_id = @@SPID
----
/* levada: visit */ SELECT
  (SELECT COUNT(*) FROM sys.dm_exec_sessions WHERE session_id <> @@SPID) AS others,
  (SELECT COUNT(*) FROM sys.dm_exec_sessions WHERE session_id = @p1 AND CONVERT(nvarchar(30), login_time, 126) = @p2) AS present,
  (SELECT COUNT(*) FROM sys.dm_exec_requests WHERE session_id = @p1 AND COALESCE(wait_type, N'') <> N'ASYNC_NETWORK_IO') AS requests
----
KILL 51
