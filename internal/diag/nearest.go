package diag

import (
	"fmt"
	"strings"
)

// Names longer than this many bytes were not typed by hand, and comparing them
// would take quadratic time.
const maxSuggestedName = 128

// DidYouMean returns a hint such as `did you mean "is_bot"?`, or "" if no known
// name is near.
func DidYouMean(name string, known []string) string {
	nearest, ok := Nearest(name, known)
	if !ok {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}

// Nearest returns the known name of which name is most likely a misspelling.
// It ignores letter case, and allows one edit for every three characters, up to
// three. Of equally near names the first wins.
func Nearest(name string, known []string) (string, bool) {
	if len(name) > maxSuggestedName {
		return "", false
	}
	typed := []rune(strings.ToLower(name))
	nearest, least, found := "", 0, false
	for _, candidate := range known {
		if len(candidate) > maxSuggestedName {
			continue
		}
		meant := []rune(strings.ToLower(candidate))
		allowed := min(max(len(typed), len(meant))/3, 3)
		if max(len(typed)-len(meant), len(meant)-len(typed)) > allowed {
			continue
		}
		if edits := editDistance(typed, meant); edits <= allowed && (!found || edits < least) {
			nearest, least, found = candidate, edits, true
		}
	}
	return nearest, found
}

// editDistance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b.
func editDistance(a, b []rune) int {
	var rows [3][maxSuggestedName + 1]int
	older, previous, current := &rows[0], &rows[1], &rows[2]
	for j := range len(b) + 1 {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			substitute := previous[j-1]
			if a[i-1] != b[j-1] {
				substitute++
			}
			current[j] = min(substitute, previous[j]+1, current[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], older[j-2]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
