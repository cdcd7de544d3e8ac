openapi: 3.1.0
info:
  title: Levada
  version: "1"
  description: >-
    The API of --listen, and of the control socket in a repository. Later releases may add routes, fields and
    values. A read-only token may use only GET. A body is JSON of at most 1 MiB.
servers: [{url: /api/v1}]
security: [{token: []}]
paths:
  /flow:
    get:
      summary: The graph, with each processor's state and rates and each queue's depth.
      responses:
        "200": {description: The flow., content: {application/json: {schema: {$ref: "#/components/schemas/Flow"}}}}
        default: {$ref: "#/components/responses/Error"}
  /live:
    get:
      summary: A websocket that sends a Live on each change, at most five times a second, and at least every three seconds.
      description: A slow client misses some. A client must send no message.
      responses:
        "101": {description: The websocket., content: {application/json: {schema: {$ref: "#/components/schemas/Live"}}}}
        default: {$ref: "#/components/responses/Error"}
  /status:
    get:
      summary: What levada status --json prints of any flow.
      responses:
        "200": {description: The status., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}
  /flow/start:
    post:
      summary: Starts every processor.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /flow/stop:
    post:
      summary: Stops every processor.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /flow/run-once:
    post:
      summary: Runs once every processor that can. It is 409 if none can.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /flow/change:
    get:
      summary: How the flow's file differs from the flow that runs. It is 404 for a flow with no file.
      responses:
        "200": {description: The change., content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
        default: {$ref: "#/components/responses/Error"}
  /flow/apply:
    post:
      summary: Applies the file. It is 422 if that is invalid or cannot start, and 409 if it would strand flowfiles; the flow then goes on as it was.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                revision: {type: string, description: "If given, the file must still be that of this Change."}
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /processors/{processor}:
    parameters: [{$ref: "#/components/parameters/processor"}]
    get:
      summary: Its settings and those of its services, with secrets masked, and its help.
      responses:
        "200": {description: The details., content: {application/json: {schema: {$ref: "#/components/schemas/Details"}}}}
        default: {$ref: "#/components/responses/Error"}
  /processors/{processor}/start:
    parameters: [{$ref: "#/components/parameters/processor"}]
    post:
      summary: Lets it start tasks again.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /processors/{processor}/stop:
    parameters: [{$ref: "#/components/parameters/processor"}]
    post:
      summary: Keeps it from starting tasks. Those under way finish.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /processors/{processor}/run-once:
    parameters: [{$ref: "#/components/parameters/processor"}]
    post:
      summary: Starts one task, on one flowfile, whatever its schedule. It is 409, with the reason, if it cannot.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /processors/{processor}/dismiss:
    parameters: [{$ref: "#/components/parameters/processor"}]
    post:
      summary: Clears its last error.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /state:
    get:
      summary: What processors remember.
      parameters:
        - {name: processor, in: query, description: Only these., schema: {type: array, items: {type: string}}}
      responses:
        "200": {description: The state., content: {application/json: {schema: {$ref: "#/components/schemas/State"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Replaces the state of processors; null resets one. It is 409 while work is under way, unless forced.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [state]
              properties:
                state: {$ref: "#/components/schemas/State"}
                force: {type: boolean}
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /shared:
    get:
      summary: What the processors keep together. The keys are their own, and may change; for a migration, use /migration.
      responses:
        "200":
          description: Values and counters.
          content:
            application/json:
              schema:
                type: object
                properties:
                  values: {type: [object, "null"], additionalProperties: {type: string}}
                  counters: {type: [object, "null"], additionalProperties: {type: integer}}
        default: {$ref: "#/components/responses/Error"}
  /queues/{queue}/flowfiles:
    parameters: [{$ref: "#/components/parameters/queue"}]
    get:
      summary: A page of the queue, in its order.
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - {name: after, in: query, description: The position of the last flowfile of the page before., schema: {type: string}}
        - {name: having, in: query, description: NAME=VALUE of an attribute., schema: {type: array, items: {type: string}}}
      responses:
        "200": {description: The page., content: {application/json: {schema: {$ref: "#/components/schemas/Listing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /queues/{queue}/flowfiles/{position}/preview:
    parameters: [{$ref: "#/components/parameters/queue"}, {$ref: "#/components/parameters/position"}]
    get:
      summary: Some of its rows, or the start of content that is not Avro. It is 404 once the flowfile has moved on.
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - {name: offset, in: query, description: Rows to pass over., schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: The preview., content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /queues/{queue}/flowfiles/{position}/content:
    parameters: [{$ref: "#/components/parameters/queue"}, {$ref: "#/components/parameters/position"}]
    get:
      summary: Its content as it is. If a download fails partway, the connection is cut.
      parameters:
        - {name: offset, in: query, description: Bytes to pass over., schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: The content., content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Error"}
  /queues/{queue}/flowfiles/{position}/rows.jsonl:
    parameters: [{$ref: "#/components/parameters/queue"}, {$ref: "#/components/parameters/position"}]
    get:
      summary: Its rows, an object on each line, with decimals as text and bytes in hexadecimal.
      responses:
        "200": {description: The rows., content: {application/jsonl: {}}}
        default: {$ref: "#/components/responses/Error"}
  /queues/{queue}/flowfiles/{position}/rows.csv:
    parameters: [{$ref: "#/components/parameters/queue"}, {$ref: "#/components/parameters/position"}]
    get:
      summary: Its rows for a spreadsheet. NULL is empty, and text that could be a formula gets an apostrophe before it.
      responses:
        "200": {description: The rows., content: {text/csv: {}}}
        default: {$ref: "#/components/responses/Error"}
  /queues/{queue}/retry:
    parameters: [{$ref: "#/components/parameters/queue"}]
    post:
      summary: Sends flowfiles back to where they failed.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}}
      responses: {"200": {$ref: "#/components/responses/Moved"}, default: {$ref: "#/components/responses/Error"}}
  /queues/{queue}/drop:
    parameters: [{$ref: "#/components/parameters/queue"}]
    post:
      summary: Discards flowfiles for good, but for those that are being worked on. It needs ids or all.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}}
      responses: {"200": {$ref: "#/components/responses/Moved"}, default: {$ref: "#/components/responses/Error"}}
  /provenance:
    get:
      summary: The newest events that meet every condition.
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - name: attribute
          in: query
          description: NAME=VALUE, a flowfile's uuid, or a text that any attribute holds.
          schema: {type: array, items: {type: string}}
        - {name: processor, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, description: Events are before this., schema: {type: string, format: date-time}}
      responses:
        "200": {description: Newest first., content: {application/json: {schema: {$ref: "#/components/schemas/Findings"}}}}
        default: {$ref: "#/components/responses/Error"}
  /provenance/{flowfile}/lineage:
    parameters: [{name: flowfile, in: path, required: true, schema: {type: string, format: uuid}}]
    get:
      summary: The steps of a flowfile and of its ancestors, and the births of up to 50 of its children.
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {$ref: "#/components/schemas/Lineage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /migration:
    get:
      summary: A migration's progress and tables, at most three seconds old. It is 404 for any other flow.
      parameters: [{name: target, in: query, description: The number of a target. The default is the first., schema: {type: integer}}]
      responses:
        "200": {description: The migration., content: {application/json: {schema: {$ref: "#/components/schemas/Migration"}}}}
        default: {$ref: "#/components/responses/Error"}
  /alerts:
    get:
      summary: The alerts that last, and the latest 50 others.
      responses:
        "200":
          description: Newest first.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Alert"}}}}
        default: {$ref: "#/components/responses/Error"}
  /alerts/{alert}/dismiss:
    parameters: [{name: alert, in: path, required: true, schema: {type: integer}}]
    post:
      summary: Marks it as seen.
      responses: {"200": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Error"}}
  /session:
    get:
      summary: What the token may do.
      responses:
        "200":
          description: The session.
          content: {application/json: {schema: {type: object, required: [read_only], properties: {read_only: {type: boolean}}}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      summary: This file.
      responses:
        "200": {description: The file., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    processor: {name: processor, in: path, required: true, schema: {type: string}}
    queue: {name: queue, in: path, required: true, schema: {type: string}}
    position: {name: position, in: path, required: true, description: That of a FlowFile., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
  responses:
    Done: {description: It is done., content: {application/json: {schema: {type: object}}}}
    Moved:
      description: How many flowfiles.
      content: {application/json: {schema: {type: object, required: [count], properties: {count: {type: integer}}}}}
    Error:
      description: The cause. 503 means that the repository is being opened or closed.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Texts: {type: object, additionalProperties: {type: string}}
    State: {type: object, additionalProperties: {type: [object, "null"], additionalProperties: {type: string}}}
    Live:
      type: object
      required: [flow, alerts]
      properties:
        flow: {$ref: "#/components/schemas/Flow"}
        alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        progress: {$ref: "#/components/schemas/Progress"}
        migration: {$ref: "#/components/schemas/Migration", description: Only in the last one before the process exits.}
        other_migrations: {type: array, items: {$ref: "#/components/schemas/Migration"}, description: "With migration, those of the further targets."}
        change: {$ref: "#/components/schemas/ChangeNotice", description: There while the file differs from the flow.}
    Flow:
      type: object
      required: [name, state, running, queued, held, room, processors, queues]
      properties:
        name: {type: string}
        state: {enum: [starting, running, idle, stopped, complete, held, unfinished, failed]}
        running: {type: boolean, description: An engine takes orders.}
        queued: {type: integer}
        held: {type: integer}
        room: {type: integer, description: Bytes of disk that the repository may still take.}
        bottleneck:
          type: object
          required: [processor, text]
          properties: {processor: {type: string}, text: {type: string}}
        processors: {type: array, items: {$ref: "#/components/schemas/Processor"}}
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        cluster: {$ref: "#/components/schemas/Cluster", description: "There with --nats. After the run, it is how things last stood."}
    Status:
      type: object
      required: [flow, running, unfinished, queued, held, processors, queues]
      properties:
        flow: {type: string}
        running: {type: boolean}
        unfinished: {type: boolean}
        queued: {type: integer}
        held: {type: integer}
        discarded: {type: integer, description: Flowfiles that a person has dropped since the engine started.}
        processors: {type: array, items: {$ref: "#/components/schemas/Activity"}}
        queues: {type: array, items: {$ref: "#/components/schemas/Depth"}}
        cluster: {$ref: "#/components/schemas/Cluster", description: There while a command with --nats runs.}
    Cluster:
      type: object
      description: The workers of a run, and the queue that they share.
      required: [broker, connected, queues, depth, offered, in_hand, workers]
      properties:
        broker: {type: string, description: "The URL of NATS, without credentials."}
        connected: {type: boolean, description: The coordinator reaches it.}
        queues: {type: array, items: {type: string}, description: The names of the load-balanced queues.}
        depth: {type: integer, description: "Their flowfiles, with those that are offered or in hand."}
        offered: {type: integer, description: Those that wait in the broker.}
        in_hand: {type: integer, description: Those that are with workers.}
        workers:
          type: array
          description: In the order in which they joined. Of those that have gone, only the latest are kept.
          items: {$ref: "#/components/schemas/Worker"}
    Worker:
      type: object
      required: [name, state, slots, in_hand, chunks, rows, bytes, handed_back, rows_per_second, bytes_per_second]
      properties:
        name: {type: string}
        state: {enum: [working, idle, lost, left, refused], description: "One that is lost has been silent past the deadline, and may come back."}
        reason: {type: string, description: "Why it was refused, or last handed a flowfile back."}
        slots: {type: integer, description: How many flowfiles it can have at once.}
        in_hand: {type: integer}
        chunks: {type: integer, description: The flowfiles that it has done.}
        rows: {type: integer}
        bytes: {type: integer}
        handed_back: {type: integer, description: The flowfiles that it has left to the coordinator.}
        rows_per_second: {type: number, description: Rates are of the last ten seconds.}
        bytes_per_second: {type: number}
    Activity:
      type: object
      description: The counts are of what this process has committed, and of what its workers have reported. Tasks are its own.
      required: [name, type, tasks, writing, in, out, bytes, rows]
      properties:
        name: {type: string}
        type: {type: string}
        tasks: {type: integer}
        waiting: {type: string, description: Why it does not start on work that it has.}
        error: {type: string, description: "That of its last attempt, if that failed."}
        failures: {type: integer, description: Failed attempts in a row.}
        last_error:
          type: object
          description: It stays until it is dismissed.
          required: [text, at]
          properties: {text: {type: string}, at: {type: string, format: date-time}}
        stopped: {type: boolean}
        writing: {type: integer, description: Bytes that its tasks have yet to commit.}
        in: {type: integer}
        out: {type: integer}
        bytes: {type: integer}
        rows: {type: integer}
    Processor:
      allOf:
        - {$ref: "#/components/schemas/Activity"}
        - type: object
          required: [state, concurrency, rows_per_second, bytes_per_second, flowfiles_per_second, history]
          properties:
            state: {enum: [idle, running, blocked, waiting, failing, stopping, stopped]}
            concurrency: {type: integer}
            position: {type: object, required: [x, y], properties: {x: {type: number}, y: {type: number}}}
            group: {type: string, description: A slash parts a group from one inside it.}
            on_workers: {type: boolean, description: Workers have flowfiles of a load-balanced queue before it.}
            rows_per_second: {type: number, description: Rates are of the last five seconds.}
            bytes_per_second: {type: number}
            flowfiles_per_second: {type: number}
            history:
              type: array
              description: A rate for each of the last 40 seconds; of rows if it counts any, else of bytes, else of flowfiles.
              items: {type: number}
    Depth:
      type: object
      description: A limit of 0 is none.
      required: [name, held, count, bytes, max_count, max_bytes]
      properties:
        name: {type: string}
        held: {type: boolean}
        count: {type: integer}
        bytes: {type: integer}
        max_count: {type: integer}
        max_bytes: {type: integer}
    Queue:
      allOf:
        - {$ref: "#/components/schemas/Depth"}
        - type: object
          required: [from, to, relationships, backpressure, flowing]
          properties:
            from: {type: string}
            to: {type: string, description: Empty for a held queue.}
            relationships: {type: array, items: {type: string}}
            backpressure: {type: boolean}
            flowing: {type: boolean, description: "Flowfiles have just come, here or on a worker."}
            load_balanced: {type: boolean, description: Workers take from it. It is never set without --nats.}
    ChangeNotice:
      type: object
      required: [path, revision, valid]
      properties: {path: {type: string}, revision: {type: string}, valid: {type: boolean}}
    Change:
      allOf:
        - {$ref: "#/components/schemas/ChangeNotice"}
        - type: object
          required: [differences, problems]
          properties:
            differences:
              type: array
              items:
                type: object
                required: [path, before, after]
                properties: {path: {type: string}, before: {type: string}, after: {type: string}}
            problems: {type: array, items: {type: string}}
    Component:
      type: object
      required: [name, settings]
      properties:
        name: {type: string}
        settings:
          type: array
          items: {type: object, required: [path, value], properties: {path: {type: string}, value: {type: string}}}
    Term:
      type: object
      required: [name, description]
      properties: {name: {type: string}, description: {type: string}}
      additionalProperties: true
    Details:
      allOf:
        - {$ref: "#/components/schemas/Component"}
        - type: object
          required: [services, help]
          properties:
            services: {type: array, items: {$ref: "#/components/schemas/Component"}}
            help:
              type: object
              description: As levada processors --json prints it.
              required: [summary, properties]
              properties:
                summary: {type: string}
                description: {type: string}
                properties: {type: array, items: {$ref: "#/components/schemas/Term"}}
                relationships: {type: array, items: {$ref: "#/components/schemas/Term"}}
    FlowFile:
      type: object
      required: [id, size, entered, attributes, position]
      properties:
        id: {type: string, format: uuid}
        size: {type: integer}
        entered: {type: string, format: date-time}
        reason: {type: string, description: "Why it failed, if it did."}
        attributes: {$ref: "#/components/schemas/Texts"}
        position: {type: string, description: "Finds it again, while it stays where it is."}
    Listing:
      type: object
      required: [flowfiles, more]
      properties:
        flowfiles: {type: array, items: {$ref: "#/components/schemas/FlowFile"}}
        more: {type: boolean}
    Preview:
      type: object
      required: [columns, rows, more]
      properties:
        columns:
          type: array
          items: {type: object, required: [name, type], properties: {name: {type: string}, type: {type: string}}}
        rows:
          type: array
          description: A value of more than 1,000 bytes is cut, and ends in an ellipsis.
          items: {type: array, items: {type: [string, "null"]}}
        text: {type: string, description: The first 64 KiB of content that is not Avro.}
        more: {type: boolean}
    Selection:
      type: object
      properties:
        ids: {type: array, items: {type: string}, description: "With none, all are chosen."}
        having: {$ref: "#/components/schemas/Texts", description: Only those with these attributes.}
        to: {type: string, description: Another queue to retry them on.}
        all: {type: boolean, description: Confirms a drop that has no ids.}
    Event:
      type: object
      required: [at, type, processor, flowfile, size, detail]
      properties:
        at: {type: string, format: date-time}
        type: {type: string, description: "CREATE, FORK, JOIN, CLONE, ROUTE, SEND, RECEIVE, DROP, EXPIRE or REPLAY."}
        processor: {type: string, description: Empty for what was done to a queue.}
        flowfile: {type: string, format: uuid}
        parent: {type: string, format: uuid}
        size: {type: integer}
        detail: {type: string, description: "The relationship, or the queues. For RECEIVE, from which worker or why it came back."}
        note: {type: string, description: Such as the query that read its rows.}
        attributes: {$ref: "#/components/schemas/Texts"}
    Findings:
      type: object
      required: [events, more]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        more: {type: boolean}
    Lineage:
      allOf:
        - {$ref: "#/components/schemas/Findings"}
        - type: object
          required: [whole]
          properties:
            whole: {type: boolean, description: False if the beginning is no longer kept.}
    Alert:
      type: object
      required: [id, kind, subject, level, message, raised, dismissed]
      properties:
        id: {type: integer}
        kind: {enum: [failing, backpressure, held, low_disk, lag, kept_log, down, halted, finished, failed, discarded, notice]}
        subject: {type: string, description: "The processor, the queue or the number of the target, if there is one."}
        level: {enum: [INFO, WARN, ERROR]}
        message: {type: string}
        detail: {type: string}
        raised: {type: string, format: date-time}
        resolved: {type: string, format: date-time}
        dismissed: {type: boolean}
    Progress:
      type: object
      required: [source, target, stage, done, rows, rows_per_second, seconds_left, summary, written, set_aside, set_aside_queue, problem_count]
      properties:
        source: {type: string}
        target: {type: string}
        stage:
          type: string
          description: A step of the start, then copying, building indexes, adding foreign keys, verifying and finished. With a follower, also a stage of Follow.
        done: {type: [number, "null"], description: "From 0 to 1. This, rows, the rate and the time left are the stage's."}
        rows: {type: integer}
        rows_per_second: {type: integer}
        seconds_left: {type: [integer, "null"]}
        summary: {type: string}
        written: {type: integer}
        set_aside: {type: integer}
        set_aside_queue: {type: string}
        problem_count: {type: integer}
        number: {type: integer, description: Which of targets all this is about.}
        targets: {type: array, items: {$ref: "#/components/schemas/Target"}, description: "There if there are several, or one that follows the source."}
    Target:
      type: object
      required: [number, name, stage, done, summary, faults]
      properties:
        number: {type: integer}
        name: {type: string, description: Empty until it has been reached.}
        stage: {type: string, description: "As in Progress, but a follower ends as cut over or abandoned."}
        done: {type: [number, "null"], description: "How much of the stage, from 0 to 1."}
        summary: {type: string}
        faults: {type: boolean, description: "It has problems, or rows that were set aside."}
        reason: {type: string, description: Why it is down or halted.}
        next: {type: string, description: What a person is to do next.}
        follow: {$ref: "#/components/schemas/Follow"}
    Follow:
      type: object
      required: [stage, prepared, stream, captured, applied, changes, lag_seconds, lag_bytes, queued_bytes, kept_log_bytes]
      properties:
        stage: {enum: [copying, catching up, following, down, halted, cut over, abandoned]}
        reason: {type: string}
        prepared: {type: boolean, description: Its constraints are in place and every table has been verified.}
        stream: {type: string, description: The name of what the source keeps for Levada.}
        captured: {type: string, description: The position up to which the repository has the log.}
        applied: {type: string, description: The position up to which the target has it.}
        changes: {type: integer}
        lag_seconds: {type: number, description: How long ago the target was last known to have all that the source had committed.}
        lag_bytes: {type: integer, description: "The log that is not captured yet, and queued_bytes."}
        queued_bytes: {type: integer, description: What waits for the target in the repository.}
        kept_log_bytes: {type: integer}
        measured: {type: string, format: date-time}
    Migration:
      allOf:
        - {$ref: "#/components/schemas/Progress"}
        - type: object
          required: [tables, problems, notes]
          properties:
            tables: {type: array, items: {$ref: "#/components/schemas/Table"}}
            problems:
              type: array
              items: {type: object, required: [text], properties: {table: {type: string}, text: {type: string}}}
            notes:
              type: array
              items:
                type: object
                required: [subject, text, kind]
                properties: {table: {type: string}, subject: {type: string}, text: {type: string}, fix: {type: string}, kind: {type: string}}
    Table:
      type: object
      description: It also has the other keys of a table in levada migrate --json.
      required: [name, target, status, strategy, estimated_rows, read, written, set_aside, bytes, seconds, done, verified]
      additionalProperties: true
      properties:
        name: {type: string}
        target: {type: string}
        status: {enum: [waiting, schema created, loading, loaded, indexed, verified]}
        strategy: {type: string}
        estimated_rows: {type: integer}
        read: {type: integer}
        written: {type: integer}
        set_aside: {type: integer}
        bytes: {type: integer}
        seconds: {type: number}
        done: {type: [number, "null"]}
        verified: {enum: ["", row count, every value, differs]}
