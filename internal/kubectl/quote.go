package kubectl

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var plainWord = regexp.MustCompile(`^[\w./:@-][\w./:@=,-]*$`)

// Quote returns word as one argument for a POSIX shell. The result has only printable characters, so a terminal
// shows it unchanged.
func Quote(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// Command substitution strips trailing newlines. $'...' keeps them, but dash lacks it before 0.5.13.
	trimmed := strings.TrimRight(word, "\n")
	var octal strings.Builder
	for _, b := range []byte(trimmed) {
		fmt.Fprintf(&octal, `\%03o`, b)
	}
	return `"$(printf '` + octal.String() + `')"` + strings.Repeat(`$'\n'`, len(word)-len(trimmed))
}
