package open

import "github.com/levada-flow/levada/internal/dialect/oracle"

func init() {
	engines["oracle"] = engine{open: oracle.Open, designer: oracle.Designer(), form: "oracle://USER:PASSWORD@HOST:1521/SERVICE"}
}
