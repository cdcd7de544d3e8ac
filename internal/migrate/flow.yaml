# The flow of levada migrate. To run it: levada run FILE --until-idle
name: migrate
parameters:
  source: {{.Source.Parameter "SOURCE_URL"}}
  target: {{.Target.Parameter "TARGET_URL"}}
{{- template "repository" .}}
services:
{{- template "source" .}}
{{- template "database" .}}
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
{{- template "load" .Target}}
  index:
    type: IndexTable
    position: {x: 800, y: 230}
    concurrency: {{.Settings.Workers}}
{{- template "step" .Target}}
  link:
    type: AddForeignKeys
    position: {x: 0, y: 230}
    concurrency: {{.Settings.Workers}}
{{- template "step" .Target}}
  verify:
    type: VerifyTable
    position: {x: 400, y: 230}
    concurrency: {{.Settings.Workers}}
{{- template "step" .Target}}
connections:
{{- template "chunks" .}}
  - {from: write, relationships: [retry], to: write}
  - {from: pages, relationships: [complete], to: index}
  - {from: tables, relationships: [index], to: index}
  - {from: tables, relationships: [link], to: link}
  - {from: tables, relationships: [verify], to: verify}
