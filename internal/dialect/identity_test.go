package dialect

import "testing"

func TestIdentitiesDiffer(t *testing.T) {
	shop := NewIdentity("postgres", "shop", "1")
	for other, want := range map[Identity]bool{
		"":                                    false,
		shop:                                  false,
		NewIdentity("postgres", "shop", ""):   false,
		NewIdentity("postgres", "shop", "2"):  true,
		NewIdentity("postgres", "shop2", "1"): true,
		NewIdentity("mysql", "shop", ""):      true,
	} {
		if shop.Differs(other) != want || other.Differs(shop) != want {
			t.Errorf("%q and %q: want %t", shop, other, want)
		}
	}
}
