package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/demo"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/ui"
)

const (
	// The pace of the show, whatever the size of the shop.
	showChunks, showBytesPerOrder = 200, 5
	// killAt is the share of the orders' number of rows that is loaded when the process is killed.
	killAt = 0.6
	// mourning is long enough to see the page lose its connection.
	mourning = 3 * time.Second
)

// show has a real levada migrate killed, and then does the same in this process.
func (j *demoJob) show(command *cobra.Command, request migrate.Request) (err error) {
	ctx := command.Context()
	if j.listen.address, err = settlePort(j.listen.address); err != nil {
		return exitError{exitUsage, fmt.Errorf("--listen: %w; choose another address", err)}
	}
	arguments := []string{"migrate", request.Source.URL, request.Targets[0].URL, "--verify", "--repo", j.repo, "--listen", j.listen.address}
	for _, flag := range [][2]string{
		{"chunk-rows", fmt.Sprint(max(j.rows/showChunks, 1))}, {"max-rate", fmt.Sprintf("%dKiB", max(j.rows*showBytesPerOrder>>10, 16))}, {"workers", "2"},
	} {
		request.Values[flag[0]], arguments = flag[1:], append(arguments, "--"+flag[0], flag[1])
	}
	var words []string
	for _, argument := range arguments {
		words = append(words, spelling.ShellWord(argument))
	}
	say("Running: levada %s\nAnother program locks the target every few seconds, so that the queues fill and drain.", strings.Join(words, " "))

	crowding, endCrowding := context.WithCancel(ctx)
	defer endCrowding()
	go demo.Crowd(crowding, request.Targets[0].URL, func() bool {
		_, loading := loadedRows(crowding, j.repo)
		return loading
	})
	killed, err := j.runAndKill(ctx, arguments)
	if err != nil {
		return err
	}
	j.listen.stayOpen = true
	return j.attend(ctx, func(ctx context.Context) error {
		if killed != "" {
			j.console.Notice(killed + " This is the same command, going on from there.")
		}
		err := j.runRequest(ctx, request)
		if endCrowding(); err == nil {
			_, err = fmt.Printf("The databases are kept in %s. Next, after Ctrl-C, try:\n  levada verify %s\n"+
				"For a database of your own, start with: levada migrate --help\n", harmless(j.dir), bothEnds(request))
		}
		return err
	})
}

// settlePort tries the address, and replaces port 0, since both processes must have the same.
func settlePort(address string) (string, error) {
	address, err := ui.ResolveAddress(address)
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	host, _, _ := net.SplitHostPort(address)
	return net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)), listener.Close()
}

// runAndKill tells of the kill, unless the migration ended before it.
func (j *demoJob) runAndKill(ctx context.Context, arguments []string) (story string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	f := j.listen
	child := exec.CommandContext(ctx, self, append(arguments, "--tls-cert="+f.certificate, "--tls-key="+f.key, "--allow-host="+strings.Join(f.hosts, ","),
		"--log-level="+j.logs.level, "--log-format="+j.logs.format)...)
	child.Stderr, child.Env = os.Stderr, os.Environ()
	for flag, secret := range map[string]string{"token": f.token, "read-token": f.readToken, "webhook": f.webhook} {
		if variable := "LEVADA_DEMO_" + strings.ReplaceAll(flag, "-", "_"); secret != "" {
			child.Args, child.Env = append(child.Args, "--"+flag+"=env:"+variable), append(child.Env, variable+"="+secret)
		}
	}
	if err := child.Start(); err != nil {
		return "", err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case <-ended:
			// If it has failed, the second run does too, and says why.
			return "", context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
		}
		if rows, loading := loadedRows(ctx, j.repo); loading && float64(rows) >= killAt*float64(j.rows) {
			if err := child.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return "", err
			}
			<-ended
			story = fmt.Sprintf("The demo killed Levada (kill -9 %d) after %s.", child.Process.Pid, plural(rows, "row"))
			say("\n%s Now the same command again.", story)
			select {
			case <-time.After(mourning):
			case <-ctx.Done():
			}
			return story, context.Cause(ctx)
		}
	}
}

// loadedRows asks the running migration. It gives nothing if there is none.
func loadedRows(ctx context.Context, repo string) (rows int64, loading bool) {
	client := control.Dial(repo)
	defer client.Close()
	report, _ := readReport(ctx, client)
	if report == nil {
		return 0, false
	}
	for _, t := range report.Tables {
		rows, loading = rows+t.Written, loading || t.Status == migration.Loading
	}
	return rows, loading
}
