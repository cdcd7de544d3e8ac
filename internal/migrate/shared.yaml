{{- /* What the flows to a database, to a bucket and to a group of targets have in common. */}}
{{- define "source"}}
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
{{- end}}
{{- define "extract"}}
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
{{- template "patience" .}}
    hold: [failure]
  read:
    type: ExecuteSQL
    position: {x: 1200, y: 0}
    concurrency: {{.Settings.Workers}}
    properties: {database: source}
{{- template "patience" .}}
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
{{- end}}
{{- define "chunks"}}
  - {from: plan, to: tables}
  - {from: tables, to: pages, backpressure: {count: {{.Backlog}}}}
{{- template "reads" .}}
  - {from: route, relationships: [unmatched], to: write, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
  - {from: split, relationships: [split], to: write, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
{{- end}}
{{- define "tls"}}
{{- with .CAFile}}
      tls_ca_file: {{text .}}
{{- end}}
{{- with .ServerName}}
      tls_server_name: {{text .}}
{{- end}}
{{- end}}
{{- define "patience"}}
{{- if .Settings.Follow}}
    retry: {attempts: 1000000000, max_backoff: 3s}
{{- end}}
{{- end}}
{{- define "repository"}}
{{- with .Settings.Compression}}
repository:
  compression: {{.}}
{{- end}}
{{- with .Settings.ZstdLevel}}
  zstd_level: {{.}}
{{- end}}
{{- end}}
{{- define "database"}}
  target{{.Target.Suffix}}:
    type: Database
    properties:
      url: "#{target{{.Target.Suffix}}}"
      skip_foreign_keys: true
      max_connections: {{.Writers}}
{{- template "tls" .Target}}
  migration{{.Target.Suffix}}:
    type: Migration
    properties:
      source: source
      target: target{{.Target.Suffix}}
{{- template "settings" .Target}}
{{- end}}
{{- define "bucket"}}
  files{{.Target.Suffix}}:
{{- if eq .Target.Settings.Format "parquet"}}
    type: ParquetRecordSetWriter
    properties:
      text_columns: ${export.text_columns}
{{- else if eq .Target.Settings.Format "avro"}}
    type: AvroRecordSetWriter
    properties: {compression_format: snappy}
{{- else if eq .Target.Settings.Format "csv"}}
    type: CSVRecordSetWriter
    properties: {allow_empty_rows: true}
{{- else}}
    type: JsonRecordSetWriter
    properties: {output_grouping: lines}
{{- end}}
  migration{{.Target.Suffix}}:
    type: Migration
    properties:
      source: source
      bucket: "#{target{{.Target.Suffix}}}"
{{- template "settings" .Target}}
{{- end}}
{{- define "settings"}}
{{- with .Number}}
      number: {{.}}
{{- end}}
{{- if .History}}
      history: true
{{- end}}
{{- range .Properties}}
      {{.}}
{{- end}}
{{- end}}
{{- define "load"}}
    properties:
      database: target{{.Suffix}}
      migration: migration{{.Suffix}}
      table_name: ${migration.target}
      column_names: ${migration.column_names}
      statement_type: ${migration.statement}
      update_keys: ${migration.update_keys}
      rules: ${migration.rules}
      drop_ledger: true
    terminate: [success]
    hold: [failure]
{{- end}}
{{- define "step"}}
    properties: {migration: migration{{.Suffix}}}
    terminate: [success]
    hold: [failure]
{{- end}}
{{- define "reads"}}
{{- if .Balanced}}
{{- /* The pages that workers have in hand count too. */}}
  - {from: pages, to: read, load_balanced: true, backpressure: {count: 1024}}
{{- else}}
  - {from: pages, to: read, backpressure: {count: {{.Backlog}}}}
{{- end}}
  - {from: read, to: route, backpressure: {count: {{.Backlog}}, size: {{.Settings.ChunkBytes}}}}
  - {from: route, relationships: [large], to: split, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
{{- end}}
