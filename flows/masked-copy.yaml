# Copies a table for a test system, with its personal data masked on the way. The
# target table must exist. The flow's repository holds unmasked rows while they wait.
#
#   export SOURCE_URL=mysql://user:password@host/shop TARGET_URL=postgres://user:password@test/shop
#   levada run flows/masked-copy.yaml --until-idle
name: masked-copy
parameters:
  source: {env: SOURCE_URL, secret: true}
  target: {env: TARGET_URL, secret: true}
  table: customers
services:
  src: {type: Database, properties: {url: "#{source}"}}
  dst: {type: Database, properties: {url: "#{target}"}}
  avro: {type: AvroReader}
  avro_out: {type: AvroRecordSetWriter}
processors:
  pages:
    type: GenerateTableFetch
    schedule: once
    properties: {database: src, table_name: "#{table}", partition_size: 25000}
    hold: [failure]
  read:
    type: ExecuteSQL
    properties: {database: src}
    hold: [failure]
  mask:
    type: UpdateRecord
    properties:
      record_reader: avro
      record_writer: avro_out
      replacement_value_strategy: record_path_value
      # The conditions keep NULL as it is, and make a misspelt name fail.
      /name[not(isEmpty(.))]: concat('Customer ', /id)
      /email[not(isEmpty(.))]: concat('customer', /id, '@example.com')
      /phone: replaceRegex(., '[0-9]', '0')
    hold: [failure]
  write:
    type: PutDatabaseRecord
    properties: {database: dst, table_name: "#{table}"}
    terminate: [success]
    hold: [failure]
connections:
  - {from: pages, to: read}
  - {from: read, to: mask}
  - {from: mask, to: write}
  - {from: write, relationships: [retry], to: write}
