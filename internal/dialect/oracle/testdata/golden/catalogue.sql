SELECT SYS_CONTEXT('USERENV', 'CON_NAME'), SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME') FROM dual
----
SELECT COALESCE(SYS_CONTEXT('USERENV', 'CON_DBID'), SYS_CONTEXT('USERENV', 'DBID')) FROM dual
----
SELECT CAST('x' AS VARCHAR2(4001 BYTE)) FROM dual
----
SELECT 1 AS a_name_of_more_than_thirty_bytes FROM dual
----
SELECT username FROM all_users WHERE oracle_maintained = 'N' ORDER BY username
----
SELECT owner, object_name, object_type, object_id FROM all_objects WHERE (owner IN ('APP', 'HR')) AND owner <> 'PUBLIC' AND secondary = 'N'
AND object_name NOT LIKE 'BIN$%' AND object_name NOT LIKE 'SYS_PLSQL%'
AND object_type IN ('TABLE', 'VIEW', 'MATERIALIZED VIEW', 'PROCEDURE', 'FUNCTION', 'PACKAGE', 'TYPE', 'JOB') ORDER BY owner, object_name, object_type
----
SELECT owner, table_name, num_rows, avg_row_len, partitioned, temporary, iot_type FROM all_all_tables
WHERE (owner IN ('APP', 'HR')) AND dropped = 'NO' AND nested = 'NO' AND secondary = 'N' AND (iot_type IS NULL OR iot_type = 'IOT')
AND table_name NOT LIKE 'MLOG$%' AND table_name NOT LIKE 'RUPD$%' ORDER BY owner, table_name
----
SELECT owner, table_name FROM all_external_tables WHERE (owner IN ('APP', 'HR'))
----
SELECT owner, synonym_name FROM all_synonyms WHERE (owner IN ('APP', 'HR'))
AND (owner <> 'PUBLIC' OR table_owner IN (SELECT username FROM all_users WHERE oracle_maintained = 'N'))
----
SELECT USER, COALESCE(l.table_name, s.segment_name), SUM(s.bytes), SUM(CASE WHEN l.table_name IS NOT NULL THEN s.bytes END)
FROM user_segments s LEFT JOIN user_lobs l ON l.segment_name = s.segment_name
WHERE s.segment_type LIKE 'TABLE%' OR l.table_name IS NOT NULL GROUP BY COALESCE(l.table_name, s.segment_name)
----
SELECT owner, table_name, comments FROM all_tab_comments WHERE (owner IN ('APP', 'HR')) AND comments IS NOT NULL
----
SELECT table_owner, table_name, trigger_name, status FROM all_triggers WHERE (table_owner IN ('APP', 'HR')) ORDER BY trigger_name
----
SELECT sequence_owner, sequence_name, min_value, max_value, increment_by, last_number, cache_size, cycle_flag
FROM all_sequences WHERE (sequence_owner IN ('APP', 'HR')) ORDER BY sequence_owner, sequence_name
----
SELECT c.owner, c.table_name, c.column_name, c.data_type, c.data_type_owner, c.data_length, c.data_precision, c.data_scale, c.char_length, c.char_used, c.nullable, c.virtual_column, c.hidden_column, c.identity_column, c.default_on_null, c.collation, c.data_default
FROM all_tab_cols c WHERE (c.owner IN ('APP', 'HR')) AND (c.hidden_column = 'NO' OR c.user_generated = 'YES' AND c.column_name NOT LIKE 'SYS%$' OR c.column_name = 'ORA_ARCHIVE_STATE') ORDER BY c.column_id, c.internal_column_id
----
SELECT s.owner, s.synonym_name, c.column_name, c.data_type, c.data_type_owner, c.data_length, c.data_precision, c.data_scale, c.char_length, c.char_used, c.nullable, c.virtual_column, c.hidden_column, c.identity_column, c.default_on_null, c.collation, c.data_default
FROM all_synonyms s JOIN all_tab_cols c ON c.owner = s.table_owner AND c.table_name = s.table_name
WHERE (s.owner IN ('APP', 'HR')) AND s.db_link IS NULL AND (c.hidden_column = 'NO' OR c.user_generated = 'YES' AND c.column_name NOT LIKE 'SYS%$' OR c.column_name = 'ORA_ARCHIVE_STATE')
AND (s.owner <> 'PUBLIC' OR s.table_owner IN (SELECT username FROM all_users WHERE oracle_maintained = 'N')) ORDER BY c.column_id, c.internal_column_id
----
SELECT owner, table_name, column_name, generation_type, identity_options FROM all_tab_identity_cols WHERE (owner IN ('APP', 'HR'))
----
SELECT owner, table_name, column_name, comments FROM all_col_comments WHERE (owner IN ('APP', 'HR')) AND comments IS NOT NULL
----
SELECT table_owner, table_name, owner, index_name, index_type, uniqueness, generated, leaf_blocks FROM all_indexes
WHERE (table_owner IN ('APP', 'HR')) AND index_type <> 'LOB' ORDER BY index_name
----
SELECT index_owner, index_name, column_name, descend FROM all_ind_columns WHERE (table_owner IN ('APP', 'HR')) ORDER BY column_position
----
SELECT index_owner, index_name, column_position, column_expression FROM all_ind_expressions WHERE (table_owner IN ('APP', 'HR'))
----
SELECT owner, constraint_name, column_name FROM all_cons_columns WHERE (owner IN ('APP', 'HR')) AND position IS NOT NULL ORDER BY position
----
SELECT owner, table_name, constraint_name, constraint_type, status, validated, generated, deferrable, index_owner, index_name, search_condition
FROM all_constraints WHERE (owner IN ('APP', 'HR')) AND constraint_type IN ('P', 'U', 'C') ORDER BY constraint_type, constraint_name
----
SELECT k.owner, k.table_name, k.constraint_name, k.status, k.validated, k.deferrable, k.deferred, k.delete_rule, p.owner, p.table_name, p.column_name
FROM all_constraints k LEFT JOIN all_cons_columns p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name
WHERE (k.owner IN ('APP', 'HR')) AND k.constraint_type = 'R' ORDER BY k.owner, k.constraint_name, p.position
----
SELECT object_owner, object_name FROM all_policies WHERE enable = 'YES' AND sel = 'YES'
----
SELECT object_owner, object_name FROM redaction_policies WHERE enable = 'YES'
----
SELECT DISTINCT owner FROM all_constraints WHERE constraint_type = 'R' AND (r_owner IN ('APP')) ORDER BY owner
