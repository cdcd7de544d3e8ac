# The flow of levada migrate to a bucket. To run it: levada run FILE --until-idle
name: migrate
parameters:
  source: {{.Source.Parameter "SOURCE_URL"}}
  target: {{quote .Target.URL}}
{{- template "repository" .}}
services:
{{- template "source" .}}
  chunks:
    type: AvroReader
{{- template "bucket" .}}
processors:
  plan:
    type: PlanMigration
    position: {x: 0, y: 0}
    properties: {migration: migration}
  tables:
    type: ListDatabaseTables
    position: {x: 400, y: 0}
    properties: {migration: migration}
    terminate: [link]
{{- template "extract" .}}
  write:
    type: ExportChunk
    position: {x: 800, y: 460}
    concurrency: {{.Settings.Workers}}
    properties: {migration: migration, record_reader: chunks, record_writer: files}
    hold: [failure]
  manifest:
    type: WriteManifest
    position: {x: 800, y: 230}
{{- template "step" .Target}}
  verify:
    type: VerifyTable
    position: {x: 400, y: 230}
    concurrency: {{.Settings.Workers}}
{{- template "step" .Target}}
connections:
{{- template "chunks" .}}
  - {from: write, to: manifest, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
  - {from: pages, relationships: [complete], to: manifest}
  - {from: tables, relationships: [index], to: manifest}
  - {from: tables, relationships: [verify], to: verify}
