SET QUOTED_IDENTIFIER ON
----
SET ANSI_NULLS ON
----
SET ANSI_PADDING ON
----
SET DATEFORMAT ymd
----
EXEC sys.sp_executesql N'CREATE SCHEMA [sales]'
----
SELECT 1 FROM sys.schemas WHERE name = N'sales'
----
CREATE TABLE [dbo].[person] (
  [id] int IDENTITY(1, 1) NOT NULL,
  [mail] nvarchar(450) COLLATE Latin1_General_100_BIN2 NOT NULL,
  [nick] nvarchar(20) COLLATE Latin1_General_100_BIN2 NULL,
  [bio] nvarchar(max) COLLATE Latin1_General_100_BIN2 NULL,
  [mood] nvarchar(3) COLLATE Latin1_General_100_BIN2 NULL DEFAULT (N'ok'),
  [boss] int NULL,
  [active] bit NOT NULL DEFAULT (1),
  [seen] datetimeoffset(3) NULL DEFAULT (sysutcdatetime()),
  [born] date NULL DEFAULT (N'1970-01-01'),
  [token] uniqueidentifier NULL DEFAULT (newid()),
  [score] decimal(38,10) NULL,
  [tags] nvarchar(max) COLLATE Latin1_General_100_BIN2 NULL,
  [adult] AS CAST(CASE WHEN [score] > 17 THEN 1 WHEN NOT ([score] > 17) THEN 0 ELSE NULL END AS bit) PERSISTED,
  [twice] AS CAST(CAST([id] AS bigint) * 2 AS bigint) PERSISTED,
  [shout] nvarchar(max) COLLATE Latin1_General_100_BIN2 NULL,
  CONSTRAINT [person_pkey] PRIMARY KEY CLUSTERED ([id]),
  CONSTRAINT [apart] CHECK (CASE WHEN ([boss] = [id]) OR (([boss] IS NULL) AND ([id] IS NULL)) THEN 1 ELSE 0 END <> 1),
  CONSTRAINT [awake] CHECK (([active] <> 0) OR ([seen] IS NULL)),
  CONSTRAINT [either] CHECK (CASE WHEN [bio] IS NULL THEN 1 WHEN [bio] IS NOT NULL THEN 0 ELSE NULL END <> CASE WHEN [born] IS NULL THEN 1 WHEN [born] IS NOT NULL THEN 0 ELSE NULL END),
  CONSTRAINT [long] CHECK ((len(([nick] + N'.') COLLATE Latin1_General_100_CI_AS_SC) - 1) > 2),
  CHECK ([mood] IN (N'ok', N'😀!'))
)
----
EXEC sys.sp_addextendedproperty N'MS_Description', N'o''k', N'SCHEMA', N'dbo', N'TABLE', N'person'
----
SELECT 1 FROM sys.objects WHERE object_id = OBJECT_ID(N'[dbo].[person]')
----
CREATE UNIQUE NONCLUSTERED INDEX [one_active] ON [dbo].[person] ([born] DESC) WHERE ([active] <> 0) AND ([boss] > -1) AND [born] IS NOT NULL
----
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(N'[dbo].[person]') AND name = N'one_active'
----
CREATE UNIQUE NONCLUSTERED INDEX [person_mail_key] ON [dbo].[person] ([mail])
----
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(N'[dbo].[person]') AND name = N'person_mail_key'
----
CREATE UNIQUE NONCLUSTERED INDEX [person_nick_key] ON [dbo].[person] ([nick]) WHERE [nick] IS NOT NULL
----
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(N'[dbo].[person]') AND name = N'person_nick_key'
----
ALTER TABLE [dbo].[person] WITH NOCHECK ADD CONSTRAINT [person_boss_fkey] FOREIGN KEY ([boss]) REFERENCES [dbo].[person] ([id])
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[dbo].[person]') AND name = N'person_boss_fkey'
----
ALTER TABLE [dbo].[person] WITH CHECK CHECK CONSTRAINT [person_boss_fkey]
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[dbo].[person]') AND name = N'person_boss_fkey' AND is_not_trusted = 0
----
EXEC sys.sp_executesql N'DECLARE @seed decimal(38,0) = 0;
DECLARE @rows decimal(38,0) = (SELECT CAST(MAX([id]) AS decimal(38,0)) FROM [dbo].[person]);
IF @rows > @seed SET @seed = @rows;
IF EXISTS (SELECT 1 FROM sys.identity_columns WHERE object_id = OBJECT_ID(N''[dbo].[person]'') AND last_value IS NULL) SET @seed = @seed + 1;
IF @seed > IDENT_CURRENT(N''[dbo].[person]'') DBCC CHECKIDENT (N''[dbo].[person]'', RESEED, @seed) WITH NO_INFOMSGS'
----
UPDATE STATISTICS [dbo].[person]
----
CREATE TABLE [sales].[cart] (
  [a] int NOT NULL,
  [b] int NOT NULL,
  [owner] int NULL,
  [mail] nvarchar(450) COLLATE Latin1_General_100_BIN2 NULL,
  CONSTRAINT [cart_pkey] PRIMARY KEY CLUSTERED ([a], [b])
)
----
SELECT 1 FROM sys.objects WHERE object_id = OBJECT_ID(N'[sales].[cart]')
----
ALTER TABLE [sales].[cart] WITH NOCHECK ADD CONSTRAINT [cart_mail_fkey] FOREIGN KEY ([mail]) REFERENCES [dbo].[person] ([mail])
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[cart]') AND name = N'cart_mail_fkey'
----
ALTER TABLE [sales].[cart] WITH CHECK CHECK CONSTRAINT [cart_mail_fkey]
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[cart]') AND name = N'cart_mail_fkey' AND is_not_trusted = 0
----
ALTER TABLE [sales].[cart] WITH NOCHECK ADD CONSTRAINT [cart_owner_fkey] FOREIGN KEY ([owner]) REFERENCES [dbo].[person] ([id]) ON DELETE CASCADE
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[cart]') AND name = N'cart_owner_fkey'
----
ALTER TABLE [sales].[cart] WITH CHECK CHECK CONSTRAINT [cart_owner_fkey]
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[cart]') AND name = N'cart_owner_fkey' AND is_not_trusted = 0
----
UPDATE STATISTICS [sales].[cart]
----
CREATE TABLE [sales].[line] (
  [b] int NULL,
  [a] int NULL,
  [buyer] int NULL,
  [nick] nvarchar(20) COLLATE Latin1_General_100_BIN2 NULL
)
----
SELECT 1 FROM sys.objects WHERE object_id = OBJECT_ID(N'[sales].[line]')
----
ALTER TABLE [sales].[line] WITH NOCHECK ADD CONSTRAINT [line_b_a_fkey] FOREIGN KEY ([a], [b]) REFERENCES [sales].[cart] ([a], [b]) ON DELETE CASCADE
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[line]') AND name = N'line_b_a_fkey'
----
ALTER TABLE [sales].[line] WITH CHECK CHECK CONSTRAINT [line_b_a_fkey]
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[line]') AND name = N'line_b_a_fkey' AND is_not_trusted = 0
----
ALTER TABLE [sales].[line] WITH NOCHECK ADD CONSTRAINT [line_buyer_fkey] FOREIGN KEY ([buyer]) REFERENCES [dbo].[person] ([id])
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[line]') AND name = N'line_buyer_fkey'
----
ALTER TABLE [sales].[line] WITH CHECK CHECK CONSTRAINT [line_buyer_fkey]
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[sales].[line]') AND name = N'line_buyer_fkey' AND is_not_trusted = 0
----
UPDATE STATISTICS [sales].[line]
