# Small flowfiles through three processors.
name: "#{name}"
parameters:
  name: small-flowfiles
  count: 200000
processors:
  make:
    type: GenerateFlowFile
    schedule: once
    properties: {count: "#{count}", file_size: 100B, unique_flowfiles: true}
  label:
    type: UpdateAttribute
    properties: {initial: "${uuid:substring(0, 1)}"}
  route:
    type: RouteOnAttribute
    properties: {early: "${initial:equals('0')}"}
    terminate: [early, unmatched]
connections:
  - {from: make, to: label}
  - {from: label, to: route}
