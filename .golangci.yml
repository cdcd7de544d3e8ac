version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports run one way. From the top: cmd; migrate, nifi and ui; processors. Then either flow, engine and
      # repository, or migration, table and dialect. Below both: format, language and storage; then text.
      rules:
        badger:
          files: [$all, "!**/repository/**"]
          deny:
            - {pkg: github.com/dgraph-io, desc: only the repository knows Badger}
        drivers:
          files: [$all, "!$test", "!**/internal/dialect/**", "!**/internal/dbtest/**"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: only a dialect knows a driver}
            - {pkg: github.com/jackc/pglogrepl, desc: only a dialect knows a driver}
            - {pkg: github.com/go-mysql-org, desc: only a dialect knows a driver}
            - {pkg: github.com/go-sql-driver, desc: only a dialect knows a driver}
            - {pkg: github.com/microsoft/go-mssqldb, desc: only a dialect knows a driver}
            - {pkg: github.com/sijms/go-ora, desc: only a dialect knows a driver}
            - {pkg: modernc.org/sqlite, desc: only a dialect knows a driver}
        hamba:
          files: [$all, "!**/internal/format/avro/**"]
          deny:
            - {pkg: github.com/hamba/avro, desc: it trusts sizes; use internal/format/avro}
        parquet:
          files: [$all, "!**/internal/format/parquet/**"]
          deny:
            - {pkg: github.com/parquet-go, desc: it trusts sizes; use internal/format/parquet}
        cloud:
          files: [$all, "!$test", "!**/internal/storage/bucket/**"]
          deny:
            - {pkg: gocloud.dev, desc: only internal/storage/bucket knows a cloud}
            - {pkg: github.com/aws, desc: only internal/storage/bucket knows a cloud}
            - {pkg: github.com/Azure, desc: only internal/storage/bucket knows a cloud}
            - {pkg: cloud.google.com, desc: only internal/storage/bucket knows a cloud}
        nats:
          files: [$all, "!$test", "!**/internal/engine/cluster/**", "!**/internal/dbtest/**"]
          deny:
            - {pkg: github.com/nats-io, desc: only internal/engine/cluster knows the broker}
        record:
          files: ["**/flow/record/*.go", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada, desc: the value model stands alone}
        repository:
          files: ["**/repository/**", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada/flow, desc: the repository is below the engine}
        text:
          files: ["**/internal/{text,wait}/**", "!$test"]
          list-mode: lax
          allow: [github.com/levada-flow/levada/internal/text]
          deny:
            - {pkg: github.com/levada-flow/levada, desc: these packages are below all others}
        no-database:
          files: ["**/flow/**", "**/repository/**", "**/internal/{engine,format,language,storage}/**", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada/internal/dialect, desc: this layer knows no database}
            - {pkg: github.com/levada-flow/levada/internal/migrat, desc: this layer knows no migration}
            - {pkg: github.com/levada-flow/levada/internal/ui, desc: the canvas is above this layer}
            - {pkg: github.com/levada-flow/levada/processors, desc: this layer knows no processor}
        no-engine:
          files: ["**/internal/{dialect,format,language,storage,table}/**", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada/flow$, desc: this layer is below the engine}
            - {pkg: github.com/levada-flow/levada/internal/engine, desc: this layer is below the engine}
            - {pkg: github.com/levada-flow/levada/internal/migrat, desc: this layer is below a migration}
            - {pkg: github.com/levada-flow/levada/processors, desc: this layer is below the processors}
            - {pkg: github.com/levada-flow/levada/repository, desc: this layer is below the engine}
        dialects:
          files: [$all, "!$test", "!**/internal/dialect/**"]
          deny:
            - {pkg: github.com/levada-flow/levada/internal/dialect/mysql, desc: reach a database through internal/dialect/open}
            - {pkg: github.com/levada-flow/levada/internal/dialect/oracle, desc: reach a database through internal/dialect/open}
            - {pkg: github.com/levada-flow/levada/internal/dialect/postgres, desc: reach a database through internal/dialect/open}
            - {pkg: github.com/levada-flow/levada/internal/dialect/sqlite$, desc: reach a database through internal/dialect/open}
            - {pkg: github.com/levada-flow/levada/internal/dialect/sqlserver, desc: reach a database through internal/dialect/open}
        migration:
          files: ["**/internal/migration/**", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada/flow$, desc: a migration is below the engine}
            - {pkg: github.com/levada-flow/levada/internal/migrate$, desc: the flow of migrate is above its steps}
            - {pkg: github.com/levada-flow/levada/internal/ui, desc: the canvas is above a migration}
            - {pkg: github.com/levada-flow/levada/processors, desc: a migration is below the processors}
            - {pkg: github.com/levada-flow/levada/repository, desc: a migration has only a session}
        processors:
          files: ["**/processors/**", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada/internal/migrate$, desc: the flow of migrate is above the processors}
            - {pkg: github.com/levada-flow/levada/internal/ui, desc: the canvas is above the processors}
            - {pkg: github.com/levada-flow/levada/repository, desc: a processor has only its session}
formatters:
  enable: [gofmt]
