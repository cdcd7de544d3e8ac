package dialect

// CannotJoin is the answer to ViewRequest.Join of a product whose snapshots belong to one session.
func CannotJoin(product string) error {
	return Errorf(Unusable, "%s cannot share a snapshot between processes; read it in the process that opened the view", product)
}

// ErrBadToken is the answer to a ViewRequest.Join that no view of the dialect could have given.
var ErrBadToken = Errorf(Unusable, "the token is not that of a read view of this kind of database; check that both processes have the same URL and version")
