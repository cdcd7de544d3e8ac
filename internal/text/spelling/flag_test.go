package spelling

import (
	"os/exec"
	"testing"
)

func TestPrintable(t *testing.T) {
	if got, want := Printable("é\n\x1b[2J\u202e注"), `é\n\x1b[2J\u202e注`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShellReadsAWordBack(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	for _, text := range []string{"a.b:c=d,e", "", "it's", `"a b"`, "$HOME `id` * ! ~ \\", "line\nbreak's \\n é\x1b[0m", "\xff", "\u202e"} {
		word := ShellWord(text)
		got, err := exec.Command("bash", "-c", `printf '<%s>' `+word).Output()
		if err != nil || string(got) != "<"+text+">" || Printable(word) != word {
			t.Errorf("%q is spelled %s and read as %q: %v", text, word, got, err)
		}
	}
}
