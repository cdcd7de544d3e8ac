# The first run holds every flowfile. A retry then queues them all at once for a second, with pass=true.
name: deep-queue
parameters:
  count: 200000
  pass: "false"
processors:
  make:
    type: GenerateFlowFile
    schedule: once
    properties: {count: "#{count}", file_size: 100B, unique_flowfiles: true}
  gate:
    type: RouteOnAttribute
    properties: {passed: "${literal('#{pass}')}"}
    terminate: [passed]
    hold: [unmatched]
connections:
  - {from: make, to: gate}
