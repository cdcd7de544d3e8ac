version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports run one way: cmd, processors, flow, repository.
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
            - {pkg: github.com/levada-flow/levada/processors, desc: the repository is below the processors}
        engine:
          files: ["**/flow/**", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada/processors, desc: the engine knows no processor}
            - {pkg: github.com/levada-flow/levada/internal/dialect, desc: the engine knows no database}
            - {pkg: github.com/levada-flow/levada/internal/ui, desc: the canvas is above the engine}
        processors:
          files: ["**/processors/**", "!$test"]
          deny:
            - {pkg: github.com/levada-flow/levada/repository, desc: a processor has only its session}
            - {pkg: github.com/levada-flow/levada/internal/migrate$, desc: the flow of migrate is above the processors}
        below-processors:
          files:
            - "**/internal/{dialect,format,table,storage,migration}/**"
            - "!$test"
          deny:
            - {pkg: github.com/levada-flow/levada/flow$, desc: dialects and codecs are below the engine}
            - {pkg: github.com/levada-flow/levada/processors, desc: dialects and codecs are below the processors}
formatters:
  enable: [gofmt]
