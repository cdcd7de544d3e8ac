CREATE TABLE [dbo].[Orders] (
  [code] nvarchar(450) COLLATE Latin1_General_100_BIN2 NOT NULL,
  [odd]] 'name] nvarchar(7) COLLATE Latin1_General_100_BIN2 NULL,
  [note] nvarchar(max) COLLATE Latin1_General_100_BIN2 NULL,
  [n] bigint NULL,
  [paid] bit NULL,
  [total] decimal(23,3) NULL,
  [ratio] float NULL,
  [day] date NULL,
  [at] datetimeoffset(3) NULL,
  [raw] varbinary(max) NULL,
  [token] uniqueidentifier NULL,
  CONSTRAINT [PK_Orders] PRIMARY KEY CLUSTERED ([code])
)
----
ALTER TABLE [dbo].[Orders] ADD [odd]] 'name] nvarchar(7) COLLATE Latin1_General_100_BIN2 NULL
----
ALTER TABLE [dbo].[Orders] ADD [note] nvarchar(max) COLLATE Latin1_General_100_BIN2 NULL
----
ALTER TABLE [dbo].[Orders] ADD [n] bigint NULL
----
ALTER TABLE [dbo].[Orders] ADD [paid] bit NULL
----
ALTER TABLE [dbo].[Orders] ADD [total] decimal(23,3) NULL
----
ALTER TABLE [dbo].[Orders] ADD [ratio] float NULL
----
ALTER TABLE [dbo].[Orders] ADD [day] date NULL
----
ALTER TABLE [dbo].[Orders] ADD [at] datetimeoffset(3) NULL
----
ALTER TABLE [dbo].[Orders] ADD [raw] varbinary(max) NULL
----
ALTER TABLE [dbo].[Orders] ADD [token] uniqueidentifier NULL
