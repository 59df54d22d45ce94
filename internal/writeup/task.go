package writeup

// Task returns TASK.md: what to do about it.
func Task(in Input) string { return "" }
