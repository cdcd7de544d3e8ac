package main

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/text/redact"
)

// result is the one JSON document of a command that runs a flow, or moves or compares databases.
// It is printed as the process ends, when the exit status is known.
var result jsonResult

type jsonResult struct {
	// The mutex is for a stop that gives up on the command.
	mutex sync.Mutex
	// promised says that even a command which ends with no report prints a document.
	promised, printed bool
	report            any
}

// promisesResult is the annotation of a command whose --json always gives a document.
const promisesResult = "promises-result"

// expect reads the arguments itself, since the parser of flags stops at the first mistake.
func (r *jsonResult) expect(command *cobra.Command, arguments []string) {
	if _, promises := command.Annotations[promisesResult]; !promises {
		return
	}
	for _, argument := range arguments {
		switch name, text, valued := strings.Cut(argument, "="); name {
		case "--":
			return
		case "--json":
			on, _ := strconv.ParseBool(text)
			r.promised = on || !valued
		}
	}
}

// hold keeps a report, which must encode as an object with some key.
func (r *jsonResult) hold(report any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.report = report
}

// print adds the exit status and its reasons to the report, or to an outcome if there is none.
func (r *jsonResult) print(exit exitError) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.printed || r.report == nil && (!r.promised || exit.status == 0) {
		return nil
	}
	if r.printed = true; r.report == nil {
		r.report = map[string]string{"outcome": cmp.Or(map[int]string{exitUsage: "refused", exitSetAside: "held"}[exit.status], "failed")}
	}
	var head, tail bytes.Buffer
	ending := map[string]any{"exit_status": exit.status, "reasons": reasonsOf(exit.err)}
	if err := errors.Join(writeJSON(&head, r.report), writeJSON(&tail, ending)); err != nil {
		return err
	}
	// Joined as text, the report keeps the order of its keys.
	_, err := os.Stdout.WriteString(strings.TrimSuffix(head.String(), "\n}\n") + "," + strings.TrimPrefix(tail.String(), "{"))
	return err
}

func reasonsOf(err error) []string {
	reasons := []string{}
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused {
		reasons = append(reasons, refusal.Reasons...)
	} else if err != nil {
		reasons = append(reasons, err.Error())
	}
	for i, reason := range reasons {
		reasons[i] = redact.Passwords(reason)
	}
	return reasons
}
