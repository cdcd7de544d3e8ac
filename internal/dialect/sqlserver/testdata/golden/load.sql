SAVE TRANSACTION levada_1
----
DROP TABLE IF EXISTS #levada_stage;
CREATE TABLE #levada_stage (c0 nvarchar(9) COLLATE Latin1_General_100_CI_AS_SC_UTF8 NULL, c1 int NULL, c2 int NULL, c3 nvarchar(max) NULL, c4 varbinary(max) NULL, c5 nvarchar(4000) NULL, c6 nvarchar(max) COLLATE SQL_Latin1_General_CP1_CI_AS NULL, n bigint NOT NULL)
----
SELECT TOP (1) 1 AS found FROM #levada_stage WHERE CAST(CAST(CAST(c0 AS varchar(9)) AS nvarchar(max)) AS varbinary(max)) <> CAST(c0 AS varbinary(max))
----
SELECT TOP (1) 1 AS found FROM #levada_stage WHERE c3 IS NOT NULL AND TRY_CONVERT(xml, c3, 1) IS NULL
----
SET IDENTITY_INSERT [dbo].[t] ON
----
INSERT INTO [dbo].[t] ([code], [part], [id], [page], [place], [extra], [note]) SELECT CAST(c0 AS varchar(9)), c1, c2, CONVERT(xml, c3, 1), CAST(c4 AS geography), CAST(c5 AS sql_variant), CAST(c6 AS varchar(max)) FROM #levada_stage ORDER BY n;
IF ROWCOUNT_BIG() <> 1 RAISERROR(N'levada: the number of rows differs', 16, 1)
----
SET IDENTITY_INSERT [dbo].[t] OFF
----
DROP TABLE IF EXISTS #levada_stage
----
SELECT TOP (1) 1 AS found FROM [dbo].[t] AS t JOIN (SELECT * FROM (SELECT CAST(c0 AS varchar(9)) AS c0, c1 AS c1, c2 AS c2, CONVERT(xml, c3, 1) AS c3, CAST(c4 AS geography) AS c4, CAST(c5 AS sql_variant) AS c5, CAST(c6 AS varchar(max)) AS c6, ROW_NUMBER() OVER (PARTITION BY CAST(c0 AS varchar(9)), c1 ORDER BY n DESC) AS place FROM #levada_stage) AS ranked WHERE place = 1 OR c1 IS NULL) AS s ON t.[code] = s.c0 AND t.[part] = s.c1 WHERE t.[id] <> s.c2
----
MERGE INTO [dbo].[t] WITH (HOLDLOCK) AS t USING (SELECT * FROM (SELECT CAST(c0 AS varchar(9)) AS c0, c1 AS c1, c2 AS c2, CONVERT(xml, c3, 1) AS c3, CAST(c4 AS geography) AS c4, CAST(c5 AS sql_variant) AS c5, CAST(c6 AS varchar(max)) AS c6, ROW_NUMBER() OVER (PARTITION BY CAST(c0 AS varchar(9)), c1 ORDER BY n DESC) AS place FROM #levada_stage) AS ranked WHERE place = 1 OR c1 IS NULL) AS s ON t.[code] = s.c0 AND t.[part] = s.c1 WHEN MATCHED THEN UPDATE SET [page] = s.c3, [place] = s.c4, [extra] = s.c5, [note] = s.c6 WHEN NOT MATCHED THEN INSERT ([code], [part], [id], [page], [place], [extra], [note]) VALUES (s.c0, s.c1, s.c2, s.c3, s.c4, s.c5, s.c6);
----
MERGE INTO [dbo].[t] WITH (HOLDLOCK) AS t USING (SELECT * FROM (SELECT CAST(c0 AS varchar(9)) AS c0, c1 AS c1, c2 AS c2, CONVERT(xml, c3, 1) AS c3, CAST(c4 AS geography) AS c4, CAST(c5 AS sql_variant) AS c5, CAST(c6 AS varchar(max)) AS c6, ROW_NUMBER() OVER (PARTITION BY CAST(c0 AS varchar(9)), c1 ORDER BY n) AS place FROM #levada_stage) AS ranked WHERE place = 1 OR c1 IS NULL) AS s ON t.[code] = s.c0 AND t.[part] = s.c1 WHEN NOT MATCHED THEN INSERT ([code], [part], [id], [page], [place], [extra], [note]) VALUES (s.c0, s.c1, s.c2, s.c3, s.c4, s.c5, s.c6);
----
SELECT TOP (1) 1 AS found FROM [dbo].[t] AS t JOIN (SELECT * FROM (SELECT CAST(c0 AS varchar(9)) AS c0, c1 AS c1, c2 AS c2, CONVERT(xml, c3, 1) AS c3, CAST(c4 AS geography) AS c4, CAST(c5 AS sql_variant) AS c5, CAST(c6 AS varchar(max)) AS c6, ROW_NUMBER() OVER (PARTITION BY CAST(c0 AS varchar(9)), c1 ORDER BY n DESC) AS place FROM #levada_stage) AS ranked WHERE place = 1) AS s ON t.[code] = s.c0 AND (t.[part] = s.c1 OR t.[part] IS NULL AND s.c1 IS NULL) WHERE t.[id] <> s.c2
----
UPDATE t SET [page] = s.c3, [place] = s.c4, [extra] = s.c5, [note] = s.c6 FROM [dbo].[t] AS t JOIN (SELECT * FROM (SELECT CAST(c0 AS varchar(9)) AS c0, c1 AS c1, c2 AS c2, CONVERT(xml, c3, 1) AS c3, CAST(c4 AS geography) AS c4, CAST(c5 AS sql_variant) AS c5, CAST(c6 AS varchar(max)) AS c6, ROW_NUMBER() OVER (PARTITION BY CAST(c0 AS varchar(9)), c1 ORDER BY n DESC) AS place FROM #levada_stage) AS ranked WHERE place = 1) AS s ON t.[code] = s.c0 AND (t.[part] = s.c1 OR t.[part] IS NULL AND s.c1 IS NULL)
----
DROP TABLE IF EXISTS #levada_stage;
CREATE TABLE #levada_stage (c0 nvarchar(9) COLLATE Latin1_General_100_CI_AS_SC_UTF8 NULL, c1 int NULL, n bigint NOT NULL)
----
DELETE t FROM [dbo].[t] AS t JOIN (SELECT * FROM (SELECT CAST(c0 AS varchar(9)) AS c0, c1 AS c1, ROW_NUMBER() OVER (PARTITION BY CAST(c0 AS varchar(9)), c1 ORDER BY n DESC) AS place FROM #levada_stage) AS ranked WHERE place = 1) AS s ON t.[code] = s.c0 AND (t.[part] = s.c1 OR t.[part] IS NULL AND s.c1 IS NULL)
----
ROLLBACK TRANSACTION levada_1
