{{- /* What the flows to a database and to a bucket have in common. */}}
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
{{- end}}
{{- define "chunks"}}
  - {from: plan, to: tables}
  - {from: tables, to: pages, backpressure: {count: {{.Backlog}}}}
  - {from: pages, to: read, backpressure: {count: {{.Backlog}}}}
  - {from: read, to: route, backpressure: {count: {{.Backlog}}, size: {{.Settings.ChunkBytes}}}}
  - {from: route, relationships: [unmatched], to: write, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
  - {from: route, relationships: [large], to: split, backpressure: {count: {{.Backlog}}, size: {{.QueueBytes}}}}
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
