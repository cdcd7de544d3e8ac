# Copies one table with a single query, so it needs no key and is one consistent
# read. The repository's disk must hold the table. The target table must exist.
#
#   export SOURCE_URL=mysql://user:password@host/shop TARGET_URL=postgres://user:password@host/shop
#   levada run flows/split-after-extract.yaml --param table=orders --until-idle
name: split-after-extract
parameters:
  source: {env: SOURCE_URL, secret: true}
  target: {env: TARGET_URL, secret: true}
  table: orders
  chunk_rows: 25000
  # Use 1 for a table that refers to itself.
  workers: 2
services:
  src: {type: Database, properties: {url: "#{source}"}}
  dst: {type: Database, properties: {url: "#{target}"}}
processors:
  query:
    type: GenerateTableFetch
    schedule: once
    # One page is the whole table, with its name quoted as the source needs it.
    properties: {database: src, table_name: "#{table}", partition_size: 0}
    hold: [failure]
  read:
    type: ExecuteSQL
    properties: {database: src}
    hold: [failure]
  split:
    type: SplitAvro
    properties: {output_size: "#{chunk_rows}"}
    terminate: [original]
    hold: [failure]
  write:
    type: PutDatabaseRecord
    concurrency: "#{workers}"
    properties: {database: dst, table_name: "#{table}", statement_type: insert}
    terminate: [success]
    hold: [failure]
connections:
  - {from: query, to: read}
  - {from: read, to: split}
  - {from: split, relationships: [split], to: write, backpressure: {count: 8}}
  - {from: write, relationships: [retry], to: write}
