package properties

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// A Login is the one entry of a sasl.jaas.config.
type Login struct {
	Module  string // the name of its class, without the package
	Options map[string]string
}

// ParseJAAS reads `package.Module required name="value" …;`.
func ParseJAAS(text string) (Login, error) {
	tokens, err := jaasTokens(text)
	if err != nil {
		return Login{}, err
	}
	flags := []string{"required", "requisite", "sufficient", "optional"}
	if len(tokens) < 2 || tokens[0].mark || !slices.Contains(flags, strings.ToLower(tokens[1].text)) {
		return Login{}, errors.New(`it must start with a login module and the word "required"`)
	}
	module := tokens[0].text
	login := Login{Module: module[strings.LastIndexByte(module, '.')+1:], Options: make(map[string]string)}
	for tokens = tokens[2:]; len(tokens) > 0 && tokens[0] != (token{";", true}); tokens = tokens[3:] {
		if len(tokens) < 3 || tokens[0].mark || tokens[1] != (token{"=", true}) || tokens[2].mark {
			return Login{}, errors.New(`each option must be written as name="value"`)
		}
		login.Options[tokens[0].text] = tokens[2].text
	}
	switch len(tokens) {
	case 0:
		return Login{}, errors.New(`it must end with ";", and each of its lines but the last with "\"`)
	case 1:
		return login, nil
	}
	return Login{}, errors.New(`it must have one login module, and nothing after the ";"`)
}

type token struct {
	text string
	mark bool // "=" or ";", outside quotes
}

func jaasTokens(text string) ([]token, error) {
	var tokens []token
	for {
		switch text = strings.TrimSpace(text); {
		case text == "":
			return tokens, nil
		case strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		case text[0] == '=' || text[0] == ';':
			tokens, text = append(tokens, token{text[:1], true}), text[1:]
		case text[0] == '"' || text[0] == '\'':
			value, rest, closed := cutQuoted(text)
			if !closed {
				return nil, errors.New("a quote is not closed")
			}
			tokens, text = append(tokens, token{text: value}), rest
		default:
			end := strings.IndexFunc(text+" ", func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=;"'`, r) })
			tokens, text = append(tokens, token{text: text[:end]}), text[end:]
		}
	}
}

func cutQuoted(text string) (value, rest string, closed bool) {
	var b strings.Builder
	afterBackslash := false
	for i, r := range text[1:] {
		switch {
		case afterBackslash:
			b.WriteRune(escaped(r))
			afterBackslash = false
		case r == '\\':
			afterBackslash = true
		case r == rune(text[0]):
			return b.String(), text[i+2:], true
		default:
			b.WriteRune(r)
		}
	}
	return "", "", false
}
