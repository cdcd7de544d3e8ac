package repository

// syncDirectory does nothing, because Windows cannot sync a directory.
func syncDirectory(string) error { return nil }
