package check

import "slices"

// Functions names the built-in functions.
func Functions() []string { return slices.Clone(builtinFunctions) }
