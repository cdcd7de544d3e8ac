# Copies one table in key ranges, read and written side by side.
# The target table must exist.
#
#   export SOURCE_URL=mysql://user:password@host/shop TARGET_URL=postgres://user:password@host/shop
#   levada run flows/chunk-at-extract.yaml --param table=orders --until-idle
name: chunk-at-extract
parameters:
  source: {env: SOURCE_URL, secret: true}
  target: {env: TARGET_URL, secret: true}
  table: orders
  chunk_rows: 25000
  # Use 1, and no --nats, for a table that refers to itself.
  workers: 2
  queue_size: 128MiB
services:
  src: {type: Database, properties: {url: "#{source}"}}
  dst: {type: Database, properties: {url: "#{target}"}}
processors:
  pages:
    type: GenerateTableFetch
    schedule: once
    properties: {database: src, table_name: "#{table}", partition_size: "#{chunk_rows}"}
    hold: [failure]
  read:
    type: ExecuteSQL
    concurrency: "#{workers}"
    properties: {database: src}
    hold: [failure]
  write:
    type: PutDatabaseRecord
    concurrency: "#{workers}"
    properties: {database: dst, table_name: "#{table}", statement_type: insert}
    terminate: [success]
    hold: [failure]
connections:
  # Under --nats, workers on other machines take pages too; raise the count for more than two.
  - {from: pages, to: read, load_balanced: true, backpressure: {count: 16}}
  - {from: read, to: write, backpressure: {count: 8, size: "#{queue_size}"}}
  - {from: write, relationships: [retry], to: write}
