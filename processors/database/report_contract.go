package database

import "github.com/levada-flow/levada/flow"

// report is called in the session that commits an outcome, before the flowfile
// has its fate. An error rolls that session back. CONTRACT
func (p *putDatabaseRecord) report(*flow.Session, *flow.FlowFile, chunkOutcome) error { return nil }
