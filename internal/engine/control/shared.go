package control

import (
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// Shared is what the processors of a flow keep together.
type Shared struct {
	Values   map[string]string `json:"values"`
	Counters map[string]int64  `json:"counters"`
}

// ReadShared reads all of it.
func ReadShared(repo *repository.Repository) (shared Shared, err error) {
	if shared.Values, err = repo.Values(queue.SharedSpace); err == nil {
		shared.Counters, err = repo.Counters(queue.SharedSpace)
	}
	return shared, err
}
