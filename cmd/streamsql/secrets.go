package main

import (
	"errors"
	"os"
	"slices"
	"strings"
)

// properties is the flag -X. Its values may be secrets, so it never shows them.
type properties struct{ pairs []string }

func (p *properties) Type() string { return "KEY=VALUE" }

func (p *properties) String() string { return "" }

func (p *properties) Set(text string) error {
	if key, _, ok := strings.Cut(text, "="); !ok || strings.TrimSpace(key) == "" {
		return errors.New("KEY=VALUE")
	}
	p.pairs = append(p.pairs, text)
	return nil
}

// withoutValue cuts what follows "=" from a word that is not where it belongs.
// It may be a property whose flag was mistyped or swallowed by another.
func withoutValue(word string) string {
	if key, _, ok := strings.Cut(word, "="); ok {
		return key + "=…"
	}
	return word
}

// refuseStrays refuses, without showing it, an argument that names no file and
// may be a secret, or the rest of one that the shell split at a space.
func (a *app) refuseStrays(arguments []string) error {
	for _, argument := range arguments {
		if _, err := os.Stat(argument); err == nil || argument == "-" {
			continue
		}
		if a.followsProperty(argument) {
			return usagef("the word after a value of -X is neither a flag nor a file\n" +
				"it is not shown, as it may be part of a secret: put quotes round a value that has spaces")
		}
		if key, _, ok := strings.Cut(argument, "="); ok && !strings.ContainsAny(key, " \n") {
			return usagef("%s is neither a flag nor a file\nput -X before a Kafka property, and --set before a variable", withoutValue(argument))
		}
	}
	return nil
}

// followsProperty reports whether a word comes after -X with no other flag between them.
func (a *app) followsProperty(word string) bool {
	for _, earlier := range slices.Backward(a.args[:max(slices.Index(a.args, word), 0)]) {
		if strings.HasPrefix(earlier, "-") {
			return strings.HasPrefix(earlier, "-X") || strings.HasPrefix(earlier, "--kafka-property")
		}
	}
	return false
}
