package properties

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const blanks = " \t\f"

// Parse adds the properties of a file, in the syntax of java.util.Properties.
func (s *Set) Parse(file string, data []byte) error {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decode(data)), "\n")
	for i := 0; i < len(lines); i++ {
		line, origin := strings.TrimLeft(lines[i], blanks), fmt.Sprintf("%s:%d", file, i+1)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		if name, value := split(line); isLiteral(name) {
			s.Add(name, strings.TrimRight(value, blanks), origin)
			continue
		}
		var whole strings.Builder
		for continues(line) {
			whole.WriteString(line[:len(line)-1])
			if line = ""; i+1 < len(lines) {
				i++
				line = strings.TrimLeft(lines[i], blanks)
			}
		}
		name, value := split(whole.String() + line)
		name, nameOK := unescape(name)
		value, valueOK := unescape(value)
		if !nameOK || !valueOK {
			return fmt.Errorf(`%s: \u must be followed by four hexadecimal digits; write a backslash as \\`, origin)
		}
		s.Add(name, value, origin)
	}
	return nil
}

// isLiteral reports whether a property is a credential that only librdkafka has.
// Its files have no escapes, so a backslash there is part of the secret.
func isLiteral(name string) bool {
	return name == "sasl.username" || name == "sasl.password" || name == "sasl.oauthbearer.client.secret"
}

// decode reads UTF-8 or, failing that, Java's Latin-1.
func decode(data []byte) string {
	if utf8.Valid(data) {
		return strings.TrimPrefix(string(data), "\uFEFF")
	}
	runes := make([]rune, len(data))
	for i, b := range data {
		runes[i] = rune(b)
	}
	return string(runes)
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// split cuts a line at the first separator that is not escaped.
func split(line string) (name, value string) {
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '=', ':', ' ', '\t', '\f':
			value = strings.TrimLeft(line[i:], blanks)
			if value != "" && (value[0] == '=' || value[0] == ':') {
				value = strings.TrimLeft(value[1:], blanks)
			}
			return line[:i], value
		}
	}
	return line, ""
}

func unescape(text string) (_ string, ok bool) {
	var units []uint16 // a \u escape may be half of a character
	runes := []rune(text)
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if r == '\\' && i+1 < len(runes) {
			i++
			if runes[i] == 'u' {
				unit, err := strconv.ParseUint(string(runes[i+1:min(i+5, len(runes))]), 16, 16)
				if i += 4; err != nil || i >= len(runes) {
					return "", false
				}
				units = append(units, uint16(unit))
				continue
			}
			r = escaped(runes[i])
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), true
}

// escaped returns what a character stands for after a backslash.
func escaped(r rune) rune {
	if i := strings.IndexRune("tnrf", r); i >= 0 {
		return rune("\t\n\r\f"[i])
	}
	return r
}
