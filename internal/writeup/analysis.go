package writeup

// Analysis returns ANALYSIS.md: what is wrong, and how far that can be trusted.
func Analysis(in Input) string { return "" }
