# The flow of levada migrate with several targets, or with --follow. To run it: levada run FILE --until-idle
name: migrate
parameters:
  source: {{.Source.Parameter "SOURCE_URL"}}
{{- range .Targets}}
  target{{.Suffix}}: {{if .Export}}{{quote .URL}}{{else}}{{.Parameter (variable .Number)}}{{end}}
{{- end}}
{{- template "repository" .}}
services:
{{- template "source" .}}
{{- if .Exports}}
  chunks:
    type: AvroReader
{{- end}}
{{- range .Targets}}
{{- if .Export}}{{template "bucket" about $ .}}{{else}}{{template "database" about $ .}}{{end}}
{{- end}}
processors:
{{- range .Targets}}
{{- $n := .Suffix}}
  plan{{$n}}:
    type: PlanMigration
    position: {x: 0, y: {{.Row 0}}}
    properties: {migration: migration{{$n}}}
{{- template "patience" $}}
  tables{{$n}}:
    type: ListDatabaseTables
    position: {x: 400, y: {{.Row 0}}}
    properties: {migration: migration{{$n}}}
{{- template "patience" $}}
{{- if .Settings.Follow}}
    terminate: [link, verify]
{{- else if .Export}}
    terminate: [link]
{{- end}}
{{- if .Export}}
  write{{$n}}:
    type: ExportChunk
    position: {x: 1200, y: {{.Row 0}}}
    concurrency: {{.Settings.Workers}}
    properties: {migration: migration{{$n}}, record_reader: chunks, record_writer: files{{$n}}}
{{- template "patience" $}}
    hold: [failure]
  manifest{{$n}}:
    type: WriteManifest
{{- else}}
  write{{$n}}:
    type: PutDatabaseRecord
    position: {x: 1200, y: {{.Row 0}}}
    concurrency: {{.Settings.Workers}}
{{- template "load" .}}
{{- template "patience" $}}
  index{{$n}}:
    type: IndexTable
    concurrency: {{.Settings.Workers}}
{{- end}}
    position: {x: 800, y: {{.Row 0}}}
{{- template "patience" $}}
{{- template "step" .}}
{{- if .Settings.Follow}}
  apply{{$n}}:
    type: ApplyChanges
    position: {x: 0, y: {{.Row 1}}}
    properties: {migration: migration{{$n}}{{if .Export}}, record_writer: files{{$n}}{{end}}}
{{- template "patience" $}}
    terminate: [success]
{{- else}}
{{- if not .Export}}
  link{{$n}}:
    type: AddForeignKeys
    position: {x: 0, y: {{.Row 1}}}
    concurrency: {{.Settings.Workers}}
{{- template "step" .}}
{{- end}}
  verify{{$n}}:
    type: VerifyTable
    position: {x: 400, y: {{.Row 1}}}
    concurrency: {{.Settings.Workers}}
{{- template "step" .}}
{{- end}}
{{- end}}
{{- template "extract" .}}
  share:
    type: ShareChunks
    position: {x: 800, y: 460}
    properties:
      migration: migration{{.Target.Suffix}}
      targets: [{{range $i, $target := .Targets}}{{if $i}}, {{end}}{{.Number}}{{end}}]
{{- if .Settings.Follow}}
  capture:
    type: {{.Capture}}
    position: {x: 0, y: 460}
    properties: {migration: migration{{.Target.Suffix}}}
{{- template "patience" .}}
  supervise:
    type: SuperviseReplication
    position: {x: 0, y: 230}
    properties: {migration: migration{{.Target.Suffix}}}
{{- end}}
connections:
{{- template "reads" .}}
  - {from: route, relationships: [unmatched], to: share, backpressure: {count: {{.Backlog}}, size: {{.Settings.ChunkBytes}}}}
  - {from: split, relationships: [split], to: share, backpressure: {count: {{.Backlog}}, size: {{.Settings.ChunkBytes}}}}
  - {from: pages, relationships: [complete], to: share}
  - {from: share, relationships: [complete], to: share}
{{- range .Targets}}
{{- $n := .Suffix}}
{{- $loaded := "index"}}{{if .Export}}{{$loaded = "manifest"}}{{end}}
  - {from: plan{{$n}}, to: tables{{$n}}}
  - {from: tables{{$n}}, to: pages, backpressure: {count: {{$.Backlog}}}}
{{- if gt (len $.Targets) 1}}
  - {from: share, relationships: [rows{{.Number}}], to: write{{$n}}, backpressure: {count: 0, size: {{.Settings.BacklogBytes}}}}
{{- else}}
  - {from: share, relationships: [rows{{.Number}}], to: write{{$n}}, backpressure: {count: {{$.Backlog}}, size: {{$.QueueBytes}}}}
{{- end}}
{{- if .Export}}
  - {from: write{{$n}}, to: manifest{{$n}}, backpressure: {count: {{$.Backlog}}, size: {{$.QueueBytes}}}}
{{- else}}
  - {from: write{{$n}}, relationships: [retry], to: write{{$n}}}
{{- end}}
  - {from: share, relationships: [loaded{{.Number}}], to: {{$loaded}}{{$n}}, backpressure: {count: 0}}
  - {from: tables{{$n}}, relationships: [index], to: {{$loaded}}{{$n}}}
{{- if .Settings.Follow}}
  - {from: capture, to: apply{{$n}}, ordered: true, backpressure: {count: 0, size: {{.Settings.BacklogBytes}}}}
{{- else}}
{{- if not .Export}}
  - {from: tables{{$n}}, relationships: [link], to: link{{$n}}}
{{- end}}
  - {from: tables{{$n}}, relationships: [verify], to: verify{{$n}}}
{{- end}}
{{- end}}
