SELECT COUNT_BIG(*) FROM [dbo].[t] WHERE (a > 1 OR (a = 1 AND b >= 2))
----
SELECT TOP (1) * FROM [dbo].[t] WHERE v < COALESCE(CAST(SESSION_CONTEXT(N'levada_ceiling') AS binary(8)), MIN_ACTIVE_ROWVERSION()) ORDER BY a DESC, b DESC
----
SELECT * FROM [dbo].[t] ORDER BY a OFFSET 99 ROWS FETCH NEXT 1 ROWS ONLY
----
SELECT * FROM (SELECT a FROM t -- all
) [q] ORDER BY (SELECT NULL) OFFSET 99 ROWS FETCH NEXT 1 ROWS ONLY
----
SELECT * FROM [dbo].[t] WHERE k > 1
----
SELECT * FROM [dbo].[t] WHERE k > -9223372036854775808
----
SELECT * FROM [dbo].[t] WHERE k > CAST(-1.5000 AS money)
----
SELECT * FROM [dbo].[t] WHERE k > CAST(1.0000000149011612e-01 AS real)
----
SELECT * FROM [dbo].[t] WHERE k > 3e+00
----
SELECT * FROM [dbo].[t] WHERE k > 'o''k'
----
SELECT * FROM [dbo].[t] WHERE k > CAST(N'é' AS varchar(4))
----
SELECT * FROM [dbo].[t] WHERE k > CAST(N'α' COLLATE Greek_CI_AS AS varchar(4))
----
SELECT * FROM [dbo].[t] WHERE k > CAST(0x5c0a AS varchar(2))
----
SELECT * FROM [dbo].[t] WHERE k > CAST(0x5c000a00 AS nvarchar(2))
----
SELECT * FROM [dbo].[t] WHERE k > N'😀'''
----
SELECT * FROM [dbo].[t] WHERE k > 0x0001
----
SELECT * FROM [dbo].[t] WHERE k > CAST(0x58 AS hierarchyid)
----
SELECT * FROM [dbo].[t] WHERE k > CAST('01020304-0506-0708-090a-0b0c0d0e0f10' AS uniqueidentifier)
----
SELECT * FROM [dbo].[t] WHERE k > CAST('0001-01-02' AS date)
----
SELECT * FROM [dbo].[t] WHERE k > CAST('23:59:59.9999999' AS time(7))
----
SELECT * FROM [dbo].[t] WHERE k > CAST('2020-01-02T03:04:05.007' AS datetime)
----
SELECT * FROM [dbo].[t] WHERE k > CAST('2020-01-02T03:04:05.005' AS datetime2(7))
----
SELECT * FROM [dbo].[t] WHERE k > CAST('2021-04-05T06:07:08.1234561+05:45' AS datetimeoffset(7))
