package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
)

const (
	mostClients = 100
	// heartbeat repeats a frame, so that a page can tell an idle flow from a lost connection.
	heartbeat = 2 * time.Second
	// A client that takes no frame for this long is dropped.
	writePatience = 10 * time.Second
	// farewell is the time that clients get to take the last frame.
	farewell = 250 * time.Millisecond
)

// hub holds one frame. Each client is sent the latest whenever it is ready for one.
type hub struct {
	clients sync.WaitGroup
	cutOff  context.Context
	cut     func()

	mu     sync.Mutex
	count  int
	closed bool
	text   []byte
	sentAt time.Time
	frame  *websocket.PreparedMessage
	// next is closed when there is another frame.
	next chan struct{}
}

func newHub() *hub {
	h := &hub{next: make(chan struct{})}
	h.cutOff, h.cut = context.WithCancel(context.Background())
	return h
}

func (h *hub) watched() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.count > 0
}

func (h *hub) publish(live Live, now time.Time) {
	text, err := json.Marshal(live)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil || bytes.Equal(text, h.text) && now.Sub(h.sentAt) < heartbeat {
		return
	}
	if frame, err := websocket.NewPreparedMessage(websocket.TextMessage, text); err == nil {
		h.text, h.sentAt, h.frame = text, now, frame
		close(h.next)
		h.next = make(chan struct{})
	}
}

// join returns a channel that the client's first frame closes.
func (h *hub) join() (<-chan struct{}, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return nil, control.ErrClosed
	case h.count >= mostClients:
		return nil, api.Refuse(http.StatusServiceUnavailable, "%d clients are watching, which is the limit; close one", mostClients)
	}
	h.count, h.sentAt = h.count+1, time.Time{}
	h.clients.Add(1)
	return h.next, nil
}

func (h *hub) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count--
	h.clients.Done()
}

func (h *hub) latest() (frame *websocket.PreparedMessage, next <-chan struct{}, last bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.frame, h.next, h.closed
}

func (h *hub) close() {
	h.mu.Lock()
	h.closed = true
	close(h.next)
	h.mu.Unlock()
	defer time.AfterFunc(farewell, h.cut).Stop()
	h.clients.Wait()
}

// The guard has checked the origin.
var upgrader = websocket.Upgrader{HandshakeTimeout: writePatience, CheckOrigin: func(*http.Request) bool { return true }}

func (c *Console) serveLive(w http.ResponseWriter, r *http.Request) {
	next, err := c.hub.join()
	if err != nil {
		api.Fail(w, err)
		return
	}
	defer c.hub.leave()
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // it has answered
	}
	defer conn.Close()
	defer context.AfterFunc(c.hub.cutOff, func() { conn.Close() })()
	c.stir()
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		// A client has nothing to say, so its first message ends the connection.
		_ = conn.SetReadDeadline(time.Time{})
		_, _, _ = conn.NextReader()
	}()
	for last := false; !last; {
		select {
		case <-next:
		case <-gone:
			return
		}
		var frame *websocket.PreparedMessage
		frame, next, last = c.hub.latest()
		_ = conn.SetWriteDeadline(time.Now().Add(writePatience))
		if frame == nil || conn.WritePreparedMessage(frame) != nil {
			return
		}
	}
	_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""))
}
