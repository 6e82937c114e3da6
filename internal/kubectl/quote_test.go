package kubectl

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func generateWords(count int) []string {
	pieces := []string{"a", "-", "=", "~", "'", `"`, `\`, " ", "$(echo x)", "`echo y`", "$HOME", "*", "!!", "#", ";", "&", "|", "{a,b}", "%s", "é", "\n", "\t", "\x1b[2J", "\u202e", "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	words := append([]string{""}, pieces...)
	for range count {
		var word strings.Builder
		for range 1 + random.IntN(5) {
			word.WriteString(pieces[random.IntN(len(pieces))])
		}
		words = append(words, word.String())
	}
	return words
}

func TestAShellReadsEachQuotedWordUnchanged(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip("needs " + shell)
			}
			var words []string
			script := `printf '%s\0'`
			for _, word := range generateWords(300) {
				quoted := Quote(word)
				if !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, func(r rune) bool { return !unicode.IsPrint(r) }) {
					t.Errorf("%q is not printable", quoted)
				}
				if shell != "sh" || !strings.HasSuffix(word, "\n") { // sh may be a dash without $'...'.
					words, script = append(words, word), script+" "+quoted
				}
			}
			output, err := exec.CommandContext(t.Context(), shell, "-c", script).Output()
			read := strings.Split(string(output), "\x00")
			if err != nil || len(read) != len(words)+1 {
				t.Fatalf("%d words were read, expected %d: %v", len(read)-1, len(words), err)
			}
			for i, word := range words {
				if read[i] != word {
					t.Errorf("%s was read as %q, expected %q", Quote(word), read[i], word)
				}
			}
		})
	}
}
