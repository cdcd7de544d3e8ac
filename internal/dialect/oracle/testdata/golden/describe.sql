SELECT owner, object_name, object_type, temporary FROM all_objects WHERE object_type IN ('TABLE', 'VIEW', 'SYNONYM') AND owner IN (:p1, :p2) AND object_name = :p3
----
SELECT c.column_name, c.data_type, c.data_type_owner, c.data_length, c.data_precision, c.data_scale, c.char_length, c.char_used, c.nullable, c.virtual_column, c.hidden_column, c.identity_column, c.default_on_null, c.collation, c.data_default FROM all_tab_cols c WHERE c.owner = :p1 AND c.table_name = :p2 AND (c.hidden_column = 'NO' OR c.user_generated = 'YES' AND c.column_name NOT LIKE 'SYS%$' OR c.column_name = 'ORA_ARCHIVE_STATE') ORDER BY c.column_id, c.internal_column_id
----
SELECT c.column_name, c.position FROM all_constraints k
JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name AND c.table_name = k.table_name
WHERE k.owner = :p1 AND k.table_name = :p2 AND k.constraint_type = 'P' AND k.status = 'ENABLED'
UNION ALL SELECT NULL, 0 FROM all_constraints WHERE owner = :p3 AND table_name = :p4 AND constraint_type = 'U' AND status = 'ENABLED'
UNION ALL SELECT NULL, 0 FROM all_indexes WHERE table_owner = :p5 AND table_name = :p6 AND uniqueness = 'UNIQUE' AND index_type <> 'LOB'
ORDER BY 2
----
SELECT owner, object_name, object_type, temporary FROM all_objects WHERE object_type IN ('TABLE', 'VIEW', 'SYNONYM') AND UPPER(owner) IN (UPPER(:p1), UPPER(:p2)) AND UPPER(object_name) = UPPER(:p3)
----
SELECT table_owner, table_name, db_link FROM all_synonyms WHERE owner = :p1 AND synonym_name = :p2
----
SELECT * FROM (SELECT * FROM "APP"."REMOTE"
) WHERE 1 = 0
