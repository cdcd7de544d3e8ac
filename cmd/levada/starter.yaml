# Copies one table between two databases, a range of keys at a time.
# The table must exist on the target.
#
#   export SOURCE_URL=postgres://user:password@host/database
#   export TARGET_URL=mysql://user:password@host/database
#   levada run THIS_FILE --param table=orders --until-idle
#
# If it is interrupted, run the same command again: every row arrives once.
# 'levada processors NAME' describes each processor's properties.

# A repository belongs to the flow of this name.
name: copy-table

# Use these as "#{name}", always in quotes.
parameters:
  source: {env: SOURCE_URL, secret: true}
  target: {env: TARGET_URL, secret: true}
  table: orders

services:
  source:
    type: Database
    properties:
      url: "#{source}"
  target:
    type: Database
    properties:
      url: "#{target}"

processors:
  # Writes one query for each range of the primary key.
  pages:
    type: GenerateTableFetch
    schedule: once # for each table and repository; or on-start, 15m, "0 2 * * *"
    properties:
      database: source
      table_name: "#{table}"
      partition_size: 25000
      # With these columns and another schedule, later runs fetch only new rows.
      # maximum_value_columns: [id]
    hold: [failure]

  read:
    type: ExecuteSQL
    concurrency: 2
    properties:
      database: source
    hold: [failure]

  write:
    type: PutDatabaseRecord
    concurrency: 2
    properties:
      database: target
      table_name: "#{table}"
      statement_type: insert
    terminate: [success]
    # Rejected rows wait in a queue on disk; see 'levada queue'.
    hold: [failure]

connections:
  - {from: pages, to: read}
  # Reading pauses while this much waits to be written.
  - {from: read, to: write, backpressure: {count: 8, size: 128MiB}}
  # A chunk that met a passing fault is tried again.
  - {from: write, relationships: [retry], to: write}
