//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	watchers, deafWatchers = 50, 10
	watchToken             = "the-benchmark's-own-token"
	// The difference is small beside that between two runs, so it takes more of them.
	watchedRuns = 7
)

// watched takes turns between a migration alone and one that fifty clients watch.
func (b *bench) watched() error {
	heading(fmt.Sprintf("%d websocket clients, of which %d never read (median of %d)", watchers, deafWatchers, watchedRuns),
		"Copy", "Alone", "Watched", "Ratio", "Frames read in a run")
	job, err := b.databases.job(b.tables[0], b.routes[0])
	if err != nil {
		return err
	}
	var alone, watched []time.Duration
	var frames atomic.Int64
	for run := range 2 * watchedRuns {
		// The order is AB BA AB, so that a drift falls on both.
		times, flags, leave := &alone, []string(nil), func() {}
		if (run+1)/2%2 == 1 {
			address, err := freeAddress()
			if err != nil {
				return err
			}
			times, flags, leave = &watched, []string{"--listen", address, "--token", watchToken}, watch(address, &frames)
		}
		took, _, err := b.timedFlow(job, migrateFlow, false, flags...)
		if leave(); err != nil {
			return err
		}
		*times = append(*times, took)
	}
	if frames.Load() == 0 {
		return errors.New("no client was sent a frame")
	}
	ratio := median(watched).Seconds() / median(alone).Seconds()
	row(job, median(alone), median(watched), fmt.Sprintf("%.3f", ratio), frames.Load()/watchedRuns)
	b.atMost("a watched copy, ratio", ratio, 1.05)
	return nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// watch has the clients connect as soon as they can.
func watch(address string, frames *atomic.Int64) (leave func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	for n := range watchers {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				conn, _, err := websocket.DefaultDialer.DialContext(ctx, "ws://"+address+"/api/v1/live", http.Header{"Authorization": {"Bearer " + watchToken}})
				if err != nil {
					continue
				}
				for n >= deafWatchers && err == nil {
					if _, _, err = conn.NextReader(); err == nil {
						frames.Add(1)
					}
				}
				<-ctx.Done()
				conn.Close()
			}
		})
	}
	return func() {
		cancel()
		clients.Wait()
	}
}
