package plan

import (
	"strings"
	"unicode"
)

// Apply respells a name.
func (c NameCase) Apply(name string) string {
	switch c {
	case LowerCase:
		return strings.ToLower(name)
	case UpperCase:
		return strings.ToUpper(name)
	case SnakeCase:
		return snakeCase([]rune(name))
	}
	return name
}

// snakeCase turns userID, HTTPStatus and "Order Total" into user_id,
// http_status and order_total.
func snakeCase(name []rune) string {
	var b strings.Builder
	for i, r := range name {
		if r == ' ' || r == '-' || r == '.' {
			r = '_'
		}
		if i > 0 && unicode.IsUpper(r) {
			before := name[i-1]
			endsAcronym := unicode.IsUpper(before) && i+1 < len(name) && unicode.IsLower(name[i+1])
			if unicode.IsLower(before) || unicode.IsDigit(before) || endsAcronym {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
