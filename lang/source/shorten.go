package source

// Shorten cuts text after at most the given number of characters, and marks the cut.
func Shorten(text string, most int) string {
	count := 0
	for at := range text {
		if count++; count > most {
			return text[:at] + "…"
		}
	}
	return text
}
