# SQL Server and Oracle, for the tests that skip without them. Starting them accepts their makers' licences.
#
#   docker compose up --wait
#   make test-hosted
#
# Both listen on loopback only, and keep nothing.
services:
  sqlserver:
    image: mcr.microsoft.com/mssql/server:2022-latest
    platform: linux/amd64
    environment: {ACCEPT_EULA: "Y", MSSQL_SA_PASSWORD: Levada-test-1}
    ports: ["127.0.0.1:11433:1433"]
    healthcheck:
      test: /opt/mssql-tools18/bin/sqlcmd -C -S localhost -U sa -P "$$MSSQL_SA_PASSWORD" -b -Q "SELECT 1"
      interval: 5s
      retries: 60
  oracle:
    image: container-registry.oracle.com/database/free:latest
    environment: {ORACLE_PWD: LevadaTest1}
    ports: ["127.0.0.1:11521:1521"]
    healthcheck:
      test: $$ORACLE_BASE/$$CHECK_DB_FILE
      interval: 10s
      retries: 90
