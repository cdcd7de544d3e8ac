# Writes a table to S3 as Parquet files. Each later run adds the rows with a higher id.
# For a whole database with a manifest, use: levada migrate SOURCE s3://bucket/prefix
#
#   export SOURCE_URL=postgres://user:password@host/shop AWS_REGION=eu-west-1
#   levada run flows/table-to-parquet.yaml --param table=orders --param bucket=s3://lake/shop --until-idle
name: table-to-parquet
parameters:
  source: {env: SOURCE_URL, secret: true}
  bucket: {env: BUCKET_URL}
  table: orders
  watermark: id
  file_rows: 500000
services:
  src: {type: Database, properties: {url: "#{source}"}}
  parquet: {type: ParquetRecordSetWriter}
processors:
  pages:
    type: GenerateTableFetch
    properties: {database: src, table_name: "#{table}", maximum_value_columns: "#{watermark}", partition_size: "#{file_rows}"}
    hold: [failure]
  read:
    type: ExecuteSQLRecord
    concurrency: 2
    properties: {database: src, record_writer: parquet}
    hold: [failure]
  put:
    type: PutObject
    # Each object's name gets its flowfile's delivery key, so a replay overwrites it.
    properties: {bucket: "#{bucket}", key: "#{table}/part.parquet"}
    terminate: [success]
    hold: [failure]
connections:
  - {from: pages, to: read}
  - {from: read, to: put}
