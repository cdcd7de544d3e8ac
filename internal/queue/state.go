package queue

// StateSpace is where a processor's state is stored.
func StateSpace(processor string) string { return "state/" + processor }

// MarkSpace is where the progress of a source's firings is stored.
func MarkSpace(processor string) string { return "mark/" + processor }
