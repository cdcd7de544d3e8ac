package assess

import (
	"strings"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// longestList keeps a list well within the 128 KiB that Linux allows one argument.
const longestList = 32 << 10

// listFlags repeats a flag as often as its items need.
func listFlags(name string, items []string) string {
	var flags []string
	for len(items) > 0 {
		n, length := 0, 0
		for ; n < len(items) && length < longestList; n++ {
			length += len(items[n]) + 1
		}
		flags, items = append(flags, spelling.Flag(name, strings.Join(items[:n], ","))), items[n:]
	}
	return strings.Join(flags, " ")
}

// columnInFlag names a column of the source.
func columnInFlag(t *plan.Table, column string) string { return t.Name + "." + spelling.Name(column) }
