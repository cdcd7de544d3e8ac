IF OBJECT_ID(N'[ledger]') IS NULL CREATE TABLE [ledger] (run nvarchar(64) COLLATE Latin1_General_100_BIN2 NOT NULL, id nvarchar(64) COLLATE Latin1_General_100_BIN2 NOT NULL, generation bigint NOT NULL, entry nvarchar(max) NOT NULL, PRIMARY KEY (run, id))
----
INSERT INTO [ledger] (run, id, generation, entry) SELECT run, @p1, generation, @p2 FROM [ledger] WITH (REPEATABLEREAD, ROWLOCK) WHERE (run = @p3) AND (id = @p4) AND (generation = @p5)
----
UPDATE [ledger] SET entry = @p1 WHERE run = @p2 AND id = @p3
----
UPDATE [ledger] SET generation = generation WHERE run = @p1 AND id = @p2
----
SELECT generation FROM [ledger] WITH (REPEATABLEREAD, ROWLOCK) WHERE (run = @p1) AND (id = @p2)
----
SELECT COUNT(*) FROM [ledger] WHERE run = @p1 AND id <> @p2
----
SELECT generation FROM [ledger] WHERE (run = @p1) AND (id = @p2)
----
UPDATE [ledger] SET generation = @p1 WHERE run = @p2 AND id = @p3 AND generation < @p4
----
DELETE FROM [ledger] WHERE run = @p1 AND generation < @p2
----
DELETE FROM [ledger] WHERE run = @p1 AND id = @p2
----
DELETE FROM [ledger] WHERE run = @p1
----
SELECT TOP (1) run FROM [ledger]
----
SELECT TOP (1) 1 FROM [ledger] WITH (TABLOCKX, HOLDLOCK)
----
DROP TABLE [ledger]
