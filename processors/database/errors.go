package database

import (
	"fmt"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
)

// hopeless holds the fix for each cause that no retry and no other flowfile
// can get past.
var hopeless = map[dialect.Cause]string{
	dialect.Unusable: "check the url of that database and, for a server, the user, password and TLS settings",
	dialect.Denied:   "grant the privilege, or connect as a user who has it",
	dialect.ViewLost: "run the flow again to go on with a new snapshot, or start over if all rows must come from one",
}

// briefly keeps an error that quotes a huge value within the limit for attributes.
func briefly(err error) string { return fmt.Sprintf("%.4000s", err) }

// stopIfHopeless makes such an error fatal, and returns any other as it is.
func stopIfHopeless(err error) error {
	if hint, found := hopeless[dialect.CauseOf(err)]; found {
		return flow.Fatal(fmt.Errorf("%w; %s", err, hint))
	}
	return err
}
