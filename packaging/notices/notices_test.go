package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	mit = "Permission is hereby granted,\nfree of charge, to any person"
	mpl = `Mozilla Public License Version 2.0
1.12. "Secondary License" means either the GNU General Public License, Version 2.0, the GNU Lesser General Public License,
Version 2.1, the GNU Affero General Public License, Version 3.0, or any later versions of those licenses.`
)

// noticesOf a module with these files, of which only the package a/b is linked.
func noticesOf(t *testing.T, files map[string]string) (string, error) {
	top := t.TempDir()
	files["a/b/b.go"] = "package b"
	for name, text := range files {
		path := filepath.Join(top, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	list := fmt.Sprintf(`{"Dir": %q, "Module": {"Path": "example.com/m", "Version": "v1.0.0", "Dir": %q}}`, filepath.Join(top, "a/b"), top)
	parts, err := goParts(strings.NewReader(list))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err = write(&out, parts)
	return out.String(), err
}

func TestTheTextsAboveALinkedPackageAreGivenInFull(t *testing.T) {
	got, err := noticesOf(t, map[string]string{"LICENCE": mpl, "NOTICE.txt": "A notice", "a/LICENSE": mit, "unlinked/COPYING": "GPL"})
	for _, want := range []string{"example.com/m@v1.0.0", mpl, "A notice", "--- a/LICENSE\n\n" + mit} {
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("want %q; got %v and:\n%s", want, err, got)
		}
	}
}

func TestAModuleThatMayNotBeShippedIsRefused(t *testing.T) {
	for want, modules := range map[string][]map[string]string{
		"no known licence": {{}, {"LICENSE": "All rights reserved."}, {"license.go": mit}, {"unlinked/LICENSE": mit}},
		"stricter than the MPL": {
			{"COPYING": "GNU LESSER GENERAL\nPUBLIC LICENSE"},
			{"LICENSE": mit, "a/b/LICENSE": "SPDX-License-Identifier: AGPL-3.0"},
			{"LICENSE": mpl + "\nOther parts are under the GNU General Public License."},
		},
	} {
		for _, files := range modules {
			if got, err := noticesOf(t, files); got != "" || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v: want %q, got %v", files, want, err)
			}
		}
	}
}

func TestEachPackageOfTheCanvasIsJudgedAlone(t *testing.T) {
	parts := canvasParts("@a/one\n\n" + mit + "\n\n\ntwo\n\nAll rights reserved.\n")
	if len(parts) != 2 || parts[0].check() != nil || parts[1].check() == nil {
		t.Errorf("got %v", parts)
	}
}

func TestTheStandardLibraryIsOnePartWithWhatItVendors(t *testing.T) {
	list, err := exec.Command("go", "list", "-deps", "-json", "crypto/tls").Output()
	if err != nil {
		t.Fatal(err)
	}
	if parts, err := goParts(bytes.NewReader(list)); err != nil || len(parts) != 1 {
		t.Errorf("got %d parts and %v", len(parts), err)
	}
}
