# The second phase: loads the files of extract-to-files.yaml, and removes each once it
# is safe in the repository. The target table must exist.
#
#   export TARGET_URL=postgres://user:password@host/shop
#   levada run flows/ingest-from-files.yaml --param table=orders --repo ingest --until-idle
name: ingest-from-files
parameters:
  target: {env: TARGET_URL, secret: true}
  table: orders
  directory: transfer
  chunk_rows: 25000
  # Use 1 for a table that refers to itself.
  workers: 2
services:
  dst: {type: Database, properties: {url: "#{target}"}}
processors:
  get:
    type: GetFile
    properties: {input_directory: "#{directory}/#{table}", file_filter: '.*\.[0-9]+\.avro'}
  count:
    type: UpdateAttribute
    properties: {record.count: "${filename:substringBeforeLast('.'):substringAfterLast('.')}"}
  split:
    type: SplitAvro
    properties: {output_size: "#{chunk_rows}"}
    terminate: [original]
    hold: [failure]
  write:
    type: PutDatabaseRecord
    concurrency: "#{workers}"
    properties: {database: dst, table_name: "#{table}"}
    terminate: [success]
    hold: [failure]
connections:
  - {from: get, to: count}
  - {from: count, to: split}
  - {from: split, relationships: [split], to: write, backpressure: {count: 8}}
  - {from: write, relationships: [retry], to: write}
