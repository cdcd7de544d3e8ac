# Imported from a NiFi flow definition.
name: nightly-load
description: |-
  Runs at night.
  Ask Ann.

parameters:
  db_host:
    description: Where the shop is.
    default: db.invalid
  db.password: {env: DB_PASSWORD, secret: true}
  shop_user: {default: ann, env: SHOP_USER}
  table: orders
  tell_ann_password: {env: TELL_ANN_PASSWORD, secret: true}
  warehouse_url:
    description: The database's URL, with its user and password.
    env: WAREHOUSE_URL
    secret: true
  rows_in_type:
    description: One of AvroReader, CSVReader, JsonTreeReader, ParquetReader.
    env: ROWS_IN_TYPE
  archive_table: old_orders
  base_table: hidden by the heir

services:
  shop:
    type: Database
    properties:
      url: "mysql://#{db_host}:3306/shop?tls=true"
      user: "#{shop_user}"
      password: "#{db.password}"
      max_connections: 4
  warehouse:
    type: Database
    properties:
      url: "#{warehouse_url}"
  rows_in:
    type: "#{rows_in_type}"

processors:
  # Reads the day's
  # orders
  read_orders_today:
    type: ExecuteSQL
    description: Only today's.
    schedule: 1h
    yield: 5s
    properties:
      database: shop
      sql_query: |
        SELECT *
          FROM #{table}
         WHERE note <> '##{x}'
    hold: [failure]
    position: {x: 0, y: 0}

  tell_ann:
    type: org.apache.nifi.processors.script.ExecuteScript
    unsupported:
      - the processor ExecuteScript is not supported
    properties:
      Pool: shop
      Script Body: |-
        puts "##{row.id}: ##{row[1]}"
        password = '#{tell_ann_password}'
      Script Engine: ruby
    terminate: [success]
    hold: [failure]
    position: {x: 0, y: 1080}

  # --- Load-Store ---
  # To the warehouse.
  load_store_in:
    type: InputPort
    group: Load-Store
    position: {x: 30, y: 300}

  load_store_out:
    type: OutputPort
    group: Load-Store
    position: {x: 30, y: 820}

  # --- Load-Store/Archive ---
  archive_in:
    type: InputPort
    group: Load-Store/Archive
    position: {x: 60, y: 560}

  write:
    type: PutDatabaseRecord
    concurrency: 3
    penalty: 10s
    retry: {attempts: 5, backoff: 10s, max_backoff: 2m}
    properties:
      database: warehouse
      record_reader: rows_in
      table_name: "#{archive_table}"
      column_name_translation_strategy: remove_underscore
      unmatched_field_behavior: ignore
      on_bad_row: fail_chunk
    hold: [failure, retry]
    group: Load-Store/Archive
    position: {x: 460, y: 560}

  archive_out:
    type: OutputPort
    group: Load-Store/Archive
    position: {x: 860, y: 560}

connections:
  - {from: read_orders_today, to: load_store_in, name: orders_waiting, backpressure: {count: 20, size: 100MiB}, prioritizer: oldest}
  - {from: load_store_in, to: archive_in}
  - {from: load_store_out, to: tell_ann, expiration: 2h}
  - {from: archive_in, to: write}
  - {from: write, to: archive_out}
  - {from: archive_out, to: load_store_out}
