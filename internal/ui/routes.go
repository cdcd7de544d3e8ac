package ui

import (
	_ "embed"
	"net/http"
	"strconv"

	"github.com/klauspost/compress/gzhttp"

	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
)

//go:embed openapi.yaml
var openAPI []byte

type session struct {
	ReadOnly bool `json:"read_only"`
}

// routes are those that the console adds to a desk's.
func (c *Console) routes() []api.Route {
	return []api.Route{
		api.Get("/flow", api.Answer(func(*http.Request) (Flow, error) { return c.look(false).Flow, nil })),
		api.Get("/live", http.HandlerFunc(c.serveLive)),
		api.Get("/flow/change", api.Answer(c.serveChange)),
		api.Post("/flow/apply", api.Exchange(c.apply)),
		api.Get("/processors/{processor}", api.Answer(c.serveDetails)),
		api.Get("/migration", gzhttp.GzipHandler(api.Answer(c.serveMigration))),
		api.Get("/alerts", api.Answer(func(*http.Request) ([]alert.Alert, error) { return c.look(false).Alerts, nil })),
		api.Post("/alerts/{alert}/dismiss", api.Answer(c.dismiss)),
		api.Get("/session", api.Answer(func(r *http.Request) (session, error) { return session{isReadOnly(r)}, nil })),
		api.Get("/openapi.yaml", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/yaml")
			_, _ = w.Write(openAPI)
		})),
	}
}

func (c *Console) newAPI() http.Handler {
	mux := api.NewMux(c.routes())
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if desk := c.attached().desk; desk != nil {
			desk.ServeHTTP(w, r)
		} else {
			api.Fail(w, control.ErrClosed)
		}
	})
	return mux
}

func (c *Console) dismiss(r *http.Request) (done api.Done, err error) {
	if id, _ := strconv.ParseInt(r.PathValue("alert"), 10, 64); !c.alerts.Dismiss(id) {
		err = api.Refuse(http.StatusNotFound, "there is no such alert")
	}
	return done, err
}
