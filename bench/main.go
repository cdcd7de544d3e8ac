//go:build linux

// Command bench measures the built binary beside the databases' own clients, on
// private servers, and prints Markdown. Run it with make bench; it needs Linux.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// mostAtTenfold is how much longer a row, table or flowfile may take among ten times as many.
const mostAtTenfold = 1.3

// bench is one run of the benchmark.
type bench struct {
	binary, scratch string
	runs            int
	tables, routes  []string
	flows           []string
	// logged has the sources that keep a log, so that a follower's ends are on two servers.
	databases, logged databases
	missed            []string
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{logged: databases{logged: true}}
	flag.StringVar(&b.binary, "binary", "bin/levada", "the binary to measure")
	flag.IntVar(&b.runs, "runs", 3, "runs of each timed copy")
	parts := flag.String("parts", "speed,peers,many,watched,small,disk,large,scale,depth,drain,latency,transaction,compression,workers", "the parts to run")
	tables := flag.String("tables", "orders,wide", "the tables to copy")
	routes := flag.String("routes", "postgres-postgres,mysql-postgres,postgres-mysql,mysql-mysql", "the directions to copy in")
	flows := flag.String("flows", migrateFlow+","+chunkFlow+","+splitFlow, "the flows to time")
	flag.Parse()
	b.tables, b.routes, b.flows = strings.Split(*tables, ","), strings.Split(*routes, ","), strings.Split(*flows, ",")
	if err := b.run(strings.Split(*parts, ",")); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(parts []string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "levada-bench"); err != nil {
		return err
	}
	cleanUp := sync.OnceFunc(func() {
		b.databases.stop()
		b.logged.stop()
		_ = os.RemoveAll(b.scratch)
	})
	defer cleanUp()
	// An interrupted run would leave gigabytes behind.
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupted
		cleanUp()
		os.Exit(1)
	}()
	known := map[string]func() error{
		"speed": b.speed, "peers": b.peers, "many": b.many, "small": b.small, "disk": b.disk, "large": b.largeValue, "scale": b.scale,
		"watched": b.watched, "drain": b.drain, "latency": b.latency, "transaction": b.transaction, "compression": b.compression,
		"workers": b.workers, "depth": b.depth,
	}
	for _, name := range parts {
		if known[name] == nil {
			return fmt.Errorf("there is no part %q", name)
		}
		if err := known[name](); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Printf("\n## Targets missed: %d\n\n", len(b.missed))
	for _, miss := range b.missed {
		fmt.Println("-", miss)
	}
	return nil
}

// atMost notes a figure that is over its target.
func (b *bench) atMost(what string, figure, target float64) {
	if figure > target {
		b.missed = append(b.missed, fmt.Sprintf("%s: %.2f, where the target is at most %.2f", what, figure, target))
	}
}

func heading(title string, columns ...string) {
	fmt.Printf("\n## %s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func row(cells ...any) {
	for _, cell := range cells {
		switch cell := cell.(type) {
		case time.Duration:
			fmt.Printf("| %.1f s ", cell.Seconds())
		case mebibytes:
			fmt.Printf("| %.0f MiB ", cell)
		default:
			fmt.Printf("| %v ", cell)
		}
	}
	fmt.Println("|")
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
