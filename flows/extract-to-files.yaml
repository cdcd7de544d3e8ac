# The first phase of a migration between networks that cannot reach each other: writes
# one table as Avro files. Carry the directory over once it has
# ended, and load it with ingest-from-files.yaml. If the table is being written to,
# give the service `snapshot: true`.
#
#   export SOURCE_URL=mysql://user:password@host/shop
#   levada run flows/extract-to-files.yaml --param table=orders --repo extract --until-idle
name: extract-to-files
parameters:
  source: {env: SOURCE_URL, secret: true}
  table: orders
  directory: transfer
  file_rows: 500000
services:
  src: {type: Database, properties: {url: "#{source}"}}
processors:
  pages:
    type: GenerateTableFetch
    schedule: once
    properties: {database: src, table_name: "#{table}", partition_size: "#{file_rows}"}
    hold: [failure]
  read:
    type: ExecuteSQL
    concurrency: 2
    properties: {database: src, compression_format: zstd}
    hold: [failure]
  name:
    type: UpdateAttribute
    # The count lets the other side notice a file that was cut short on its way.
    properties: {filename: "${uuid}.${record.count}.avro"}
  put:
    type: PutFile
    properties: {directory: "#{directory}/#{table}"}
    terminate: [success]
    hold: [failure]
connections:
  - {from: pages, to: read}
  - {from: read, to: name}
  - {from: name, to: put}
