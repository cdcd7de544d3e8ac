# The flow of levada migrate. To run it: levada run FILE --until-idle
name: migrate
parameters:
  source: {{.Source.Parameter "SOURCE_URL"}}
  target: {{.Target.Parameter "TARGET_URL"}}
services:
{{- template "source" .}}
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
{{- template "extract" .}}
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
{{- template "chunks" .}}
  - {from: write, relationships: [retry], to: write}
  - {from: pages, relationships: [complete], to: index}
  - {from: tables, relationships: [index], to: index}
  - {from: tables, relationships: [link], to: link}
  - {from: tables, relationships: [verify], to: verify}
