package delivery

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/table/rules"
)

func TestStoredFormsNeverChange(t *testing.T) {
	const stored = "levada/1 end=9 loaded=7 rejected=2 done=true batched=false\n" +
		`3 "gr\u00f6\u00dfe" "a \"b\"\n\x00"` + "\n" + `8 "" "no"`
	outcome := Outcome{End: 9, Loaded: 7, Done: true, Rejects: []Reject{{3, "größe", "a \"b\"\n\x00"}, {8, "", "no"}}}
	if got := encodeEntry(outcome); got != stored {
		t.Errorf("encoded as %s", got)
	}
	if got, err := decodeEntry(stored); err != nil || !reflect.DeepEqual(got, outcome) {
		t.Errorf("decoded as %+v, %v", got, err)
	}
	withRules := stored + "\n" + `mended 1 "a:\n" "nul" "strip"` + "\n" + `mended 12 "due" "zero-date" "null"`
	outcome.Mended = map[rules.Rule]int64{{Column: "due", Name: "zero-date", Action: "null"}: 12, {Column: "a:\n", Name: "nul", Action: "strip"}: 1}
	if got, err := decodeEntry(withRules); err != nil || !reflect.DeepEqual(got, outcome) || encodeEntry(outcome) != withRules {
		t.Errorf("with rules: decoded as %+v, %v, and encoded as %s", got, err, encodeEntry(outcome))
	}
	if got := Digest("a", "bc"); got != "5310a58788781ab25d5ad7c3f8503582" {
		t.Errorf("digest is %s", got)
	}
}

func TestUnreadableEntriesAreRefused(t *testing.T) {
	for _, entry := range []string{
		"",
		"levada/2 end=1 loaded=1 rejected=0 done=true batched=false",
		"levada/1 end=1 loaded=0 rejected=1 done=true batched=false",
		"levada/1 end=1 loaded=0 rejected=1 done=true batched=false\n0 \"cut",
		"levada/1 end=1 loaded=1 rejected=0 done=true batched=false\nmended 1 \"c\"",
	} {
		if outcome, err := decodeEntry(entry); err == nil {
			t.Errorf("%q was read as %+v", entry, outcome)
		}
	}
}

func TestReasonsAreBounded(t *testing.T) {
	reject := newReject(0, "", errors.New("x"+strings.Repeat("é", 1<<20)))
	if len(reject.Reason) > maxReasonBytes+8 || !strings.HasSuffix(reject.Reason, "é\uFFFD...") {
		t.Errorf("reason is %q", reject.Reason)
	}
}
