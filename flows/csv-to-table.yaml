# Loads each CSV file of a directory into a table, once, and moves it to another
# directory. The header names the columns. The table must exist.
#
#   export TARGET_URL=postgres://user:password@host/shop
#   levada run flows/csv-to-table.yaml --param table=orders --param directory=inbox --until-idle
name: csv-to-table
parameters:
  target: {env: TARGET_URL, secret: true}
  table: orders
  directory: inbox
  taken: taken
  character_set: UTF-8
services:
  dst: {type: Database, properties: {url: "#{target}"}}
  # A file that needs more, such as date_format or skip_lines, is held with a reason that names the setting.
  csv: {type: CSVReader, properties: {character_set: "#{character_set}"}}
processors:
  list:
    type: ListFile
    properties: {input_directory: "#{directory}", file_filter: '(?i).*\.(csv|tsv)', recurse_subdirectories: false}
  fetch:
    type: FetchFile
    properties: {completion_strategy: move_file, move_destination_directory: "#{taken}"}
    hold: [failure, not.found, permission.denied]
  write:
    type: PutDatabaseRecord
    properties:
      database: dst
      table_name: "#{table}"
      record_reader: csv
      column_name_translation_strategy: remove_underscore_and_space # "Order Id" is order_id
    terminate: [success]
    hold: [failure]
connections:
  - {from: list, to: fetch}
  - {from: fetch, to: write}
  - {from: write, relationships: [retry], to: write}
