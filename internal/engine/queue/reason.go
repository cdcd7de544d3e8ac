package queue

import (
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/repository"
)

// RetryReason is the attribute that says why a flowfile's attempts were spent.
const RetryReason = "retry.error"

// Reason returns why a flowfile failed: the attributes that processors name
// "x.error" or "x.error.message".
func Reason(file *repository.FlowFile) string {
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(file.Attributes)) {
		if strings.HasSuffix(strings.TrimSuffix(name, ".message"), ".error") {
			reasons = append(reasons, file.Attributes[name])
		}
	}
	return strings.Join(reasons, "; ")
}
