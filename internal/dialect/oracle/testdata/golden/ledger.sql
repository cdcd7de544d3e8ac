SELECT * FROM (SELECT generation FROM "levada_ledger" WHERE (run = :p1) AND (id = :p2)
) WHERE 1 = 0
----
/* levada */ BEGIN EXECUTE IMMEDIATE 'CREATE TABLE "levada_ledger" (run VARCHAR2(64 BYTE) NOT NULL, id VARCHAR2(64 BYTE) NOT NULL, generation NUMBER(19) NOT NULL, entry CLOB NOT NULL, PRIMARY KEY (run, id))'; EXCEPTION WHEN OTHERS THEN IF SQLCODE <> -955 THEN RAISE; END IF; END;
----
SELECT generation FROM "levada_ledger" WHERE (run = :p1) AND (id = :p2)
----
INSERT INTO "levada_ledger" (run, id, generation, entry) VALUES (:p1, :p2, :p3, :p4)
----
LOCK TABLE "levada_ledger" IN ROW EXCLUSIVE MODE
----
INSERT INTO "levada_ledger" (run, id, generation, entry) SELECT run, :p1, generation, :p2 FROM "levada_ledger" WHERE (run = :p3) AND (id = :p4) AND (generation = :p5)
----
SELECT * FROM (SELECT entry FROM "levada_ledger" WHERE run = :p1 AND id = :p2
) WHERE 1 = 0
----
SELECT MAX(LENGTH("ENTRY")) FROM (SELECT entry FROM "levada_ledger" WHERE run = :p1 AND id = :p2
)
----
SELECT "ENTRY", CASE WHEN "ENTRY" IS NOT NULL THEN 1 END FROM (SELECT entry FROM "levada_ledger" WHERE run = :p1 AND id = :p2
)
----
LOCK TABLE "levada_ledger" IN EXCLUSIVE MODE
----
DELETE FROM "levada_ledger" WHERE run = :p1 AND id = :p2
----
DELETE FROM "levada_ledger" WHERE run = :p1
----
SELECT * FROM (SELECT run FROM "levada_ledger" FETCH FIRST 1 ROWS ONLY
) WHERE 1 = 0
----
SELECT run FROM "levada_ledger" FETCH FIRST 1 ROWS ONLY
----
/* levada */ BEGIN EXECUTE IMMEDIATE 'ALTER SESSION SET DDL_LOCK_TIMEOUT = 0'; EXECUTE IMMEDIATE 'LOCK TABLE "levada_ledger" IN EXCLUSIVE MODE'; END;
----
DROP TABLE "levada_ledger"
