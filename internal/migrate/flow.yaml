# The flow of levada migrate. To run it: levada run FILE --until-idle
name: migrate
parameters:
  source: {{.Source.Parameter "SOURCE_URL"}}
  target: {{.Target.Parameter "TARGET_URL"}}
services:
  source:
    type: Database
    properties:
      url: "#{source}"
      snapshot: true
      max_connections: {{.Readers}}
{{- with .Settings.MaxRate}}
      max_rate: {{text .}}
{{- end}}
{{- template "tls" .Source}}
  target:
    type: Database
    properties:
      url: "#{target}"
      skip_foreign_keys: true
      max_connections: {{.Writers}}
{{- template "tls" .Target}}
  migration:
    type: Migration
    properties:
      source: source
      target: target
{{- range .Properties}}
      {{.}}
{{- end}}
processors:
  plan:
    type: PlanMigration
    position: {x: 0, y: 0}
    properties: {migration: migration}
  tables:
    type: ListDatabaseTables
    position: {x: 400, y: 0}
    properties: {migration: migration}
  pages:
    type: GenerateTableFetch
    position: {x: 800, y: 0}
    properties:
      database: source
      table_name: ${migration.source}
      custom_query: ${migration.query}
      columns_to_return: ${migration.columns}
      column_for_value_partitioning: ${migration.key}
      additional_where_clause: ${migration.where}
      only_own_rows: ${migration.only}
      partition_size: ${migration.chunk_rows}
    hold: [failure]
  read:
    type: ExecuteSQL
    position: {x: 1200, y: 0}
    concurrency: {{.Settings.Workers}}
    properties: {database: source}
    hold: [failure]
  route:
    type: RouteOnAttribute
    position: {x: 1200, y: 230}
    properties:
      large: {{.Large}}
  split:
    type: SplitAvro
    position: {x: 1200, y: 460}
    properties:
      output_bytes: {{.Settings.ChunkBytes}}
{{- with .Settings.ChunkRows}}
      output_size: {{.}}
{{- end}}
    terminate: [original]
    hold: [failure]
  write:
    type: PutDatabaseRecord
    position: {x: 800, y: 460}
    concurrency: {{.Settings.Workers}}
    properties:
      database: target
      migration: migration
      table_name: ${migration.target}
      column_names: ${migration.column_names}
      statement_type: ${migration.statement}
      update_keys: ${migration.update_keys}
      rules: ${migration.rules}
      drop_ledger: true
    terminate: [success]
    hold: [failure]
  index:
    type: IndexTable
    position: {x: 800, y: 230}
    concurrency: {{.Settings.Workers}}
    properties: {migration: migration}
    terminate: [success]
    hold: [failure]
  link:
    type: AddForeignKeys
    position: {x: 0, y: 230}
    concurrency: {{.Settings.Workers}}
    properties: {migration: migration}
    terminate: [success]
    hold: [failure]
  verify:
    type: VerifyTable
    position: {x: 400, y: 230}
    concurrency: {{.Settings.Workers}}
    properties: {migration: migration}
    terminate: [success]
    hold: [failure]
connections:
  - {from: plan, to: tables}
  - {from: tables, to: pages, backpressure: {count: {{.Backlog}}}}
  - {from: pages, to: read, backpressure: {count: {{.Backlog}}}}
  - {from: read, to: route, backpressure: {count: {{.Backlog}}, size: {{.Settings.ChunkBytes}}}}
  - {from: route, relationships: [unmatched], to: write, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
  - {from: route, relationships: [large], to: split, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
  - {from: split, relationships: [split], to: write, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
  - {from: write, relationships: [retry], to: write}
  - {from: pages, relationships: [complete], to: index}
  - {from: tables, relationships: [index], to: index}
  - {from: tables, relationships: [link], to: link}
  - {from: tables, relationships: [verify], to: verify}
{{- define "tls"}}
{{- with .CAFile}}
      tls_ca_file: {{text .}}
{{- end}}
{{- with .ServerName}}
      tls_server_name: {{text .}}
{{- end}}
{{- end}}
