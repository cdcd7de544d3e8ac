package open

import "github.com/levada-flow/levada/internal/dialect/sqlserver"

func init() {
	e := engine{open: sqlserver.Open, check: sqlserver.Check, designer: sqlserver.Designer(), form: "sqlserver://USER:PASSWORD@HOST:1433/DATABASE"}
	engines["sqlserver"], engines["mssql"] = e, e
}
