package bind

import (
	"regexp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
)

var variablePattern = regexp.MustCompile(`^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// expand fills in the variables of a string. It reports whether the value is
// known: if not, a mistake has been reported, or an unset variable allowed.
func (s *script) expand(text string, at diag.Span) (expanded plan.Text, known bool) {
	if !strings.Contains(text, "${") {
		return plan.Text{Value: text, Shown: text}, true
	}
	var value, shown strings.Builder
	both := func(part string) {
		value.WriteString(part)
		shown.WriteString(part)
	}
	known = true
	for {
		before, _, found := strings.Cut(text, "${")
		if !found {
			both(text)
			return plan.Text{Value: value.String(), Shown: shown.String()}, known
		}
		text = text[len(before):]
		if plain, escaped := strings.CutSuffix(before, "$"); escaped {
			both(plain + "${")
			text = text[len("${"):]
			continue
		}
		both(before)
		match := variablePattern.FindStringSubmatch(text)
		if match == nil {
			s.fail(at, "write ${NAME} or ${NAME:-default}; $${ is a plain ${", "this string has a ${ that starts no variable")
			return plan.Text{Value: value.String(), Shown: shown.String()}, false
		}
		part, set := s.variable(match[1], match[2], at)
		value.WriteString(part)
		shown.WriteString("${" + match[1] + "}")
		known = known && set
		text = text[len(match[0]):]
	}
}

// variable returns a variable's value. As in a shell, the fallback, which starts
// with ":-", stands in for an empty value too.
func (s *script) variable(name, fallback string, at diag.Span) (string, bool) {
	var value string
	var set bool
	if s.Variable != nil {
		value, set = s.Variable(name)
	}
	switch {
	case value == "" && fallback != "":
		return fallback[len(":-"):], true
	case !set:
		if !s.AllowUnset {
			s.fail(at, "pass --set "+name+"=VALUE, set it in the environment, or write ${"+name+":-default}", "the variable %s is not set", name)
		}
		return "${" + name + "}", false
	case strings.ToValidUTF8(value, "") != value:
		s.fail(at, "", "the value of the variable %s is not valid UTF-8", name)
		return "", false
	}
	if used := (plan.Text{Value: value, Shown: "${" + name + "}"}); !slices.Contains(s.variables, used) {
		s.variables = append(s.variables, used)
	}
	return value, true
}
