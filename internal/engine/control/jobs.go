package control

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"github.com/levada-flow/levada/internal/engine/api"
)

// jobsPath takes long work that another levada asks of the running one. It lasts as long as the request.
const jobsPath = "/jobs"

// ErrCutShort says that no engine took a job, or that it went before the job's end.
var ErrCutShort = errors.New("the engine stopped answering")

// jobLine is a line of the answer. The last has the result.
type jobLine[Result any] struct {
	Said   string  `json:"said,omitempty"`
	Result *Result `json:"result,omitempty"`
}

// TakeJobs has work answer the socket's jobs. Say may be called from any goroutine until it returns.
func TakeJobs[Job, Result any](d *Desk, work func(ctx context.Context, job Job, say func(string)) Result) {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var job Job
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, api.MaxBodyBytes)).Decode(&job); err != nil {
			api.Fail(w, api.Refuse(http.StatusBadRequest, "use the levada that started the engine: %v", err))
			return
		}
		// Only once the body has been read does the server notice a client that leaves.
		_ = r.Body.Close()
		var mutex sync.Mutex
		send := func(line jobLine[Result]) {
			mutex.Lock()
			defer mutex.Unlock()
			_, _ = json.NewEncoder(w).Encode(line), http.NewResponseController(w).Flush() // only a client that left can fail this
		}
		send(jobLine[Result]{Result: new(work(r.Context(), job, func(text string) { send(jobLine[Result]{Said: text}) }))})
	})
	d.jobs.Store(&handler)
}

// RunJob asks for one.
func RunJob[Result any](ctx context.Context, c *Client, job any, hear func(string)) (result Result, err error) {
	answer, err := c.open(ctx, http.MethodPost, jobsPath, job)
	if refusal, refused := errors.AsType[api.Refusal](err); refused && refusal.Status == http.StatusBadRequest {
		return result, err
	} else if err != nil {
		return result, ErrCutShort
	}
	defer answer.Close()
	for lines := json.NewDecoder(answer); ; {
		var line jobLine[Result]
		if lines.Decode(&line) != nil {
			return result, ErrCutShort
		}
		if line.Result != nil {
			return *line.Result, nil
		}
		hear(line.Said)
	}
}
