package fn

// Library returns the functions that a script calls by name, group by group.
func Library() []*Function { return nil }
