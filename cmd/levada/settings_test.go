package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/migration/plan"
)

func TestFlagsWinOverTheFileAndRepeatedOnesAddUp(t *testing.T) {
	file := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(file, []byte("{tables: a, names: lower, verify: true, workers: 2, on-existing: append}"), 0o600); err != nil {
		t.Fatal(err)
	}
	command := &cobra.Command{}
	flags := addSettingFlags(command, func(option plan.Option) bool { return option.Name != "on-existing" })
	if err := command.ParseFlags([]string{"--config", file, "--tables", "b,c", "--tables", "d", "--names", "keep", "--verify=false"}); err != nil {
		t.Fatal(err)
	}
	got, err := flags.values()
	want := plan.Values{"tables": {"a", "b,c", "d"}, "names": {"keep"}, "verify": {"false"}, "workers": {"2"}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
