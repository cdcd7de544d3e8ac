package localfile

import "time"

// Details are what fs.FileInfo has only on some systems.
type Details struct {
	// Created and Changed are the time of modification where the system has no better.
	Created, Changed, Accessed time.Time
	Inode                      uint64
	// Owner and Group are -1 where files have none.
	Owner, Group int
}
