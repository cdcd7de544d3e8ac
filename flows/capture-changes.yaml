# Reads the binary log of MySQL or MariaDB once, and applies its changes to two databases.
# For PostgreSQL, use CaptureChangePostgreSQL. It copies nothing: each target must have the table,
# with the rows that the source has at the first run. levada migrate --follow does the copy too.
#
#   export SOURCE_URL=mysql://user:password@host/shop TARGET_URL=postgres://user:password@host/shop TARGET2_URL=sqlite:shop.db
#   levada run flows/capture-changes.yaml --param table=orders
#
# It runs until it is stopped. With --until-idle it ends where the log did when it began.
name: capture-changes
parameters:
  source: {env: SOURCE_URL, secret: true}
  target: {env: TARGET_URL, secret: true}
  target2: {env: TARGET2_URL, secret: true}
  table: orders
services:
  src: {type: Database, properties: {url: "#{source}"}}
  dst: {type: Database, properties: {url: "#{target}", skip_foreign_keys: true}}
  dst2: {type: Database, properties: {url: "#{target2}", skip_foreign_keys: true}}
processors:
  capture:
    type: CaptureChangeMySQL
    properties: {database: src, tables: ["#{table}"]}
  apply:
    type: ApplyChanges
    properties: {source: src, database: dst, tables: ["#{table}"]}
    terminate: [success]
  # Each target has mappings of its own.
  apply2:
    type: ApplyChanges
    properties: {source: src, database: dst2, tables: ["#{table}"], exclude_columns: ["#{table}.note"]}
    terminate: [success]
# A batch is stored once. A slow target holds up the other only when its queue is full.
connections:
  - {from: capture, to: apply, ordered: true, backpressure: {count: 0, size: 4GiB}}
  - {from: capture, to: apply2, ordered: true, backpressure: {count: 0, size: 4GiB}}
