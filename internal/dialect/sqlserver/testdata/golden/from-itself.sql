SET QUOTED_IDENTIFIER ON
----
SET ANSI_NULLS ON
----
SET ANSI_PADDING ON
----
SET DATEFORMAT ymd
----
CREATE SEQUENCE [dbo].[numbers] AS bigint START WITH 10 INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807
----
SELECT 1 FROM sys.objects WHERE object_id = OBJECT_ID(N'[dbo].[numbers]')
----
CREATE TABLE [dbo].[customer] (
  [id] int IDENTITY(100, 5) NOT NULL,
  [code] varchar(9) COLLATE Greek_CS_AS NULL,
  [name] nvarchar(50) NOT NULL,
  [label] AS ((N'<'+[name])+N'>') PERSISTED,
  [guid] uniqueidentifier ROWGUIDCOL NOT NULL CONSTRAINT [DF_guid] DEFAULT (newid()),
  [made] datetime NULL DEFAULT (getdate()),
  [extra] nvarchar(max) NULL,
  [place] geography NULL,
  [version] rowversion NOT NULL,
  CONSTRAINT [PK_customer] PRIMARY KEY CLUSTERED ([id]),
  CONSTRAINT [CK_name] CHECK (len([name])>(0))
)
----
EXEC sys.sp_addextendedproperty N'MS_Description', N'Those who buy', N'SCHEMA', N'dbo', N'TABLE', N'customer'
----
EXEC sys.sp_addextendedproperty N'MS_Description', N'o''k\\

so', N'SCHEMA', N'dbo', N'TABLE', N'customer', N'COLUMN', N'code'
----
SELECT 1 FROM sys.objects WHERE object_id = OBJECT_ID(N'[dbo].[customer]')
----
ALTER TABLE [dbo].[customer] ADD CONSTRAINT [UQ_guid] UNIQUE NONCLUSTERED ([guid])
----
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(N'[dbo].[customer]') AND name = N'UQ_guid'
----
CREATE UNIQUE NONCLUSTERED INDEX [IX_code] ON [dbo].[customer] ([code] DESC) INCLUDE ([name]) WHERE [code] IS NOT NULL WITH (FILLFACTOR = 80)
----
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(N'[dbo].[customer]') AND name = N'IX_code'
----
EXEC sys.sp_executesql N'DECLARE @seed decimal(38,0) = 140;
DECLARE @rows decimal(38,0) = (SELECT CAST(MAX([id]) AS decimal(38,0)) FROM [dbo].[customer]);
IF @rows > @seed SET @seed = @rows;
IF EXISTS (SELECT 1 FROM sys.identity_columns WHERE object_id = OBJECT_ID(N''[dbo].[customer]'') AND last_value IS NULL) SET @seed = @seed + 5;
IF @seed > IDENT_CURRENT(N''[dbo].[customer]'') DBCC CHECKIDENT (N''[dbo].[customer]'', RESEED, @seed) WITH NO_INFOMSGS'
----
UPDATE STATISTICS [dbo].[customer]
----
CREATE TABLE [dbo].[sale] (
  [day] date NOT NULL,
  [number] bigint NOT NULL DEFAULT (NEXT VALUE FOR [dbo].[numbers]),
  [customer] int NULL,
  [total] money NULL,
  [tax] money NULL,
  CONSTRAINT [PK_sale] PRIMARY KEY CLUSTERED ([number], [day])
)
----
SELECT 1 FROM sys.objects WHERE object_id = OBJECT_ID(N'[dbo].[sale]')
----
CREATE NONCLUSTERED COLUMNSTORE INDEX [IX_columns] ON [dbo].[sale] ([total])
----
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(N'[dbo].[sale]') AND name = N'IX_columns'
----
ALTER TABLE [dbo].[sale] WITH NOCHECK ADD CONSTRAINT [CK_total] CHECK ([total]>=(0))
----
ALTER TABLE [dbo].[sale] NOCHECK CONSTRAINT [CK_total]
----
SELECT 1 FROM sys.check_constraints WHERE parent_object_id = OBJECT_ID(N'[dbo].[sale]') AND name = N'CK_total'
----
ALTER TABLE [dbo].[sale] WITH NOCHECK ADD CONSTRAINT [FK_sale] FOREIGN KEY ([customer]) REFERENCES [dbo].[customer] ([id]) ON DELETE SET NULL
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[dbo].[sale]') AND name = N'FK_sale'
----
ALTER TABLE [dbo].[sale] WITH CHECK CHECK CONSTRAINT [FK_sale]
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[dbo].[sale]') AND name = N'FK_sale' AND is_not_trusted = 0
----
EXEC sys.sp_executesql N'DECLARE @next decimal(38,0) = 10;
DECLARE @rows decimal(38,0) = (SELECT CAST(MAX([number]) AS decimal(38,0)) FROM [dbo].[sale]) + 1;
IF @rows > @next AND @rows BETWEEN 1 AND 9223372036854775807 SET @next = @rows;
DECLARE @restart nvarchar(max) = CONCAT(N''ALTER SEQUENCE [dbo].[numbers] RESTART WITH '', @next);
IF @next > (SELECT CAST(current_value AS decimal(38,0)) FROM sys.sequences WHERE object_id = OBJECT_ID(N''[dbo].[numbers]'')) EXEC sys.sp_executesql @restart'
----
UPDATE STATISTICS [dbo].[sale]
----
EXEC sys.sp_executesql N'DECLARE @next decimal(38,0) = 10;
DECLARE @restart nvarchar(max) = CONCAT(N''ALTER SEQUENCE [dbo].[numbers] RESTART WITH '', @next);
IF @next > (SELECT CAST(current_value AS decimal(38,0)) FROM sys.sequences WHERE object_id = OBJECT_ID(N''[dbo].[numbers]'')) EXEC sys.sp_executesql @restart'
----
ALTER TABLE [dbo].[sale] DROP CONSTRAINT IF EXISTS [FK_sale]
----
SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[dbo].[sale]') AND name = N'FK_sale')
----
ALTER TABLE [dbo].[sale] WITH NOCHECK ADD CONSTRAINT [FK_sale] FOREIGN KEY ([customer]) REFERENCES [dbo].[customer] ([id]) ON DELETE SET NULL
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[dbo].[sale]') AND name = N'FK_sale'
----
ALTER TABLE [dbo].[sale] WITH CHECK CHECK CONSTRAINT [FK_sale]
----
SELECT 1 FROM sys.foreign_keys WHERE parent_object_id = OBJECT_ID(N'[dbo].[sale]') AND name = N'FK_sale' AND is_not_trusted = 0
----
TRUNCATE TABLE [dbo].[customer]
----
DELETE FROM [dbo].[sale]
----
DROP TABLE IF EXISTS [dbo].[customer]
----
DROP TABLE IF EXISTS [dbo].[sale]
----
EXEC sys.sp_executesql N'DECLARE @seed decimal(38,0) = 140;
DECLARE @rows decimal(38,0) = (SELECT CAST(MAX([id]) AS decimal(38,0)) FROM [dbo].[customer]);
IF @rows > @seed SET @seed = @rows;
IF EXISTS (SELECT 1 FROM sys.identity_columns WHERE object_id = OBJECT_ID(N''[dbo].[customer]'') AND last_value IS NULL) SET @seed = @seed + 5;
IF @seed > IDENT_CURRENT(N''[dbo].[customer]'') DBCC CHECKIDENT (N''[dbo].[customer]'', RESEED, @seed) WITH NO_INFOMSGS'
----
UPDATE STATISTICS [dbo].[customer]
