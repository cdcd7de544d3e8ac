name: orders

parameters:
  shop_url: {default: "postgres://db/shop", env: SHOP_URL}
  shop_user: {default: ann, env: SHOP_USER}
  shop_password: {env: SHOP_PASSWORD, secret: true}
  table: orders

services:
  shop:
    type: Database
    properties:
      url: "#{shop_url}"
      user: "#{shop_user}"
      password: "#{shop_password}"
  avro_reader:
    type: AvroReader

processors:
  pages:
    type: GenerateTableFetch
    schedule: 0 30 2 * * MON-FRI
    properties:
      database: shop
      table_name: "#{table}"
      maximum_value_columns: id
      partition_size: 5000
    hold: [failure]
    position: {x: 0, y: 0}

  read:
    type: ExecuteSQL
    properties:
      database: shop
      sql_pre_query: |-
        SET work_mem = '64MB';
        SET jit = off
      max_rows_per_flowfile: 1000
    hold: [failure]
    position: {x: 0, y: 230}

  write:
    type: PutDatabaseRecord
    properties:
      database: shop
      record_reader: avro_reader
      table_name: "#{table}_copy"
      statement_type: upsert
      column_name_translation_strategy: remove_underscore
      unmatched_field_behavior: ignore
      on_bad_row: fail_chunk
    terminate: [success]
    hold: [failure, retry]
    position: {x: 0, y: 460}

connections:
  - {from: pages, to: read}
  - {from: read, to: write}
