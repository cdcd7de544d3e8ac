package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/engine/control"
)

// slotNotices tell, by processor, what a PostgreSQL source keeps for a capture that is no migration's.
// Nothing else removes it, and it can fill the source's disk.
func slotNotices(ctx context.Context, client *control.Client, status control.Status) (map[string]string, error) {
	notices := map[string]string{}
	for _, capture := range status.Processors {
		if !keepsSlot(capture) {
			continue
		}
		state, err := client.State(ctx, capture.Name)
		if err != nil {
			return nil, err
		}
		if stream := state[capture.Name]["stream"]; stream != "" {
			notices[capture.Name] = fmt.Sprintf("The source keeps its log for %s, also while the flow is stopped. When you are done with the flow, run this there:\n  %s",
				capture.Name, open.DropSlot(stream))
		}
	}
	return notices, nil
}

// tellOfSlots is for a flow that does not run.
func tellOfSlots(ctx context.Context, repo string, status control.Status) {
	if !slices.ContainsFunc(status.Processors, keepsSlot) {
		return
	}
	// The notice is not worth another exit status.
	_ = withRepo(repo, false, func(client *control.Client) error {
		notices, err := slotNotices(ctx, client, status)
		for _, p := range status.Processors {
			if notice := notices[p.Name]; notice != "" {
				say("%s", harmlessLines(notice))
			}
		}
		return err
	})
}

func keepsSlot(p control.ProcessorStatus) bool { return p.Type == "CaptureChangePostgreSQL" }
