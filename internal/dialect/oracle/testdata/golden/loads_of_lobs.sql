/* levada load */ INSERT INTO "APP"."T" ("V") VALUES (:p1)
----
/* levada load */ INSERT INTO "APP"."T" ("V") VALUES (CASE :p1 WHEN 1 THEN TO_CLOB(:p2) WHEN 2 THEN EMPTY_CLOB() WHEN 3 THEN :p3 END)
----
/* levada load */ INSERT INTO "APP"."T" ("V") VALUES (CASE :p1 WHEN 1 THEN TO_BLOB(:p2) WHEN 2 THEN EMPTY_BLOB() WHEN 3 THEN :p3 END)
