# Each run copies the rows that are new or changed since the last, by a column
# that only grows. The target table must exist and have a primary key.
#
#   export SOURCE_URL=mysql://user:password@host/shop TARGET_URL=postgres://user:password@host/shop
#   levada run flows/incremental.yaml --param table=orders --param column=updated_at --until-idle
name: incremental
parameters:
  source: {env: SOURCE_URL, secret: true}
  target: {env: TARGET_URL, secret: true}
  table: orders
  column: id
  # 0 reads again the rows that tie with the mark. To catch late commits too, give
  # a duration such as 10m or, for a numeric column, a number.
  look_back: 0
services:
  src: {type: Database, properties: {url: "#{source}"}}
  dst: {type: Database, properties: {url: "#{target}"}}
processors:
  pages:
    type: GenerateTableFetch
    schedule: on-start
    properties:
      database: src
      table_name: "#{table}"
      maximum_value_columns: "#{column}"
      look_back: "#{look_back}"
      partition_size: 25000
    hold: [failure]
  # One task each and ordered queues: a row that changes during a run may be read
  # twice, and its newer version must be written last.
  read:
    type: ExecuteSQL
    properties: {database: src}
    hold: [failure]
  write:
    type: PutDatabaseRecord
    properties: {database: dst, table_name: "#{table}", statement_type: upsert}
    terminate: [success]
    # A held row that you retry overwrites any newer version that came meanwhile.
    hold: [failure, retry]
connections:
  - {from: pages, to: read, ordered: true, backpressure: {count: 16}}
  - {from: read, to: write, ordered: true, backpressure: {count: 8, size: 128MiB}}
