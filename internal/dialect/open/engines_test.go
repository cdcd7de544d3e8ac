package open

import (
	"testing"

	"github.com/levada-flow/levada/internal/dialect"
)

func TestEachEngineIsWhatItDeclares(t *testing.T) {
	for _, e := range engines {
		database, err := Database(e.Form, dialect.Options{})
		if err != nil {
			t.Fatalf("%s: %v", e.Form, err)
		}
		if database.Engine() != e.Schemes[0] {
			t.Errorf("%s opens as %s", e.Form, database.Engine())
		}
		if _, logged := database.(dialect.Logged); logged != database.Traits().Logged {
			t.Errorf("%s: the trait Logged must be %t", e.Form, logged)
		}
		if err := database.Close(); err != nil {
			t.Error(err)
		}
	}
}
