ALTER TABLE [dbo].[item] ADD CONSTRAINT [item_pkey] PRIMARY KEY CLUSTERED ([id])
----
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(N'[dbo].[item]') AND name = N'item_pkey'
----
ALTER TABLE [dbo].[item] DROP CONSTRAINT IF EXISTS [PK_item]
----
ALTER TABLE [dbo].[item] ALTER COLUMN [id] bigint NOT NULL
----
ALTER TABLE [dbo].[item] ADD CONSTRAINT [PK_item] PRIMARY KEY CLUSTERED ([id])
----
ALTER TABLE [dbo].[item] ALTER COLUMN [code] nvarchar(20) COLLATE Greek_CS_AS NULL
----
ALTER TABLE [dbo].[item] DROP CONSTRAINT IF EXISTS [CK__2]
----
ALTER TABLE [dbo].[item] ALTER COLUMN [size] nvarchar(4) COLLATE SQL_Latin1_General_CP1_CI_AS NULL
----
ALTER TABLE [dbo].[item] ADD CONSTRAINT [CK__2] CHECK ([size] IN (N's', N'm', N'huge'))
----
ALTER TABLE [dbo].[item] DROP CONSTRAINT IF EXISTS [DF__1]
----
ALTER TABLE [dbo].[item] DROP CONSTRAINT IF EXISTS [positive]
----
DROP INDEX IF EXISTS [by_count] ON [dbo].[item]
----
ALTER TABLE [dbo].[item] ALTER COLUMN [count] bigint NOT NULL
----
ALTER TABLE [dbo].[item] ADD CONSTRAINT [DF__1] DEFAULT (7) FOR [count]
----
ALTER TABLE [dbo].[item] ADD CONSTRAINT [positive] CHECK ([count]>(0))
----
CREATE NONCLUSTERED INDEX [by_count] ON [dbo].[item] ([count])
----
ALTER TABLE [dbo].[item] ADD [added] nvarchar(4) COLLATE Latin1_General_100_BIN2 NULL DEFAULT (N's') CHECK ([added] IN (N's', N'm', N'huge'))
----
EXEC sys.sp_addextendedproperty N'MS_Description', N'new', N'SCHEMA', N'dbo', N'TABLE', N'item', N'COLUMN', N'added'
----
SELECT 1 FROM sys.columns WHERE object_id = OBJECT_ID(N'[dbo].[item]') AND name = N'added'
