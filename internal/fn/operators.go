package fn

func operators() []*Function { return nil }
