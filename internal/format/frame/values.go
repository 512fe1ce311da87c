package frame

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/format/json"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/vec"
)

// Values splits a stream of JSON values, which may span lines or share one. If
// the stream opens with an array, each element is a record.
//
// A chunk holds only valid objects and arrays, and records that run to the end
// of their line; the punctuation of the opening array is overwritten with
// spaces. Any other broken record gets a chunk of its own.
type Values struct {
	place   place
	damaged bool // the opening array had a fault, so its commas and end are not insisted on
	midLine bool // something other than white space came earlier on this line
	indent  int  // of this line

	scan        valueScan
	beforePiece Mark // the state before the last record that was found
}

// The numbers of the places are stored: see Mark.
type place uint8

const (
	atStart place = iota
	atTop
	afterBracket // this and those below are in the opening array
	afterComma
	afterElement
)

// valueScan is how far the search for a value's end has come. It matches
// brackets and quotes, and leaves the rest of the grammar to rawjson.
type valueScan struct {
	at, depth         int
	previous          byte // the last byte that was neither white space nor in a string
	inString, escaped bool
	broken            bool // no valid value starts like this
	toLineEnd         bool // the record is the rest of its line
	dropped           bool
	fault             bool // the record is known to be broken

	lines, lineBreak, indent int  // of the line being scanned, after the first
	atLineStart              bool // only white space since lineBreak
	recoverAt                int  // the first line break that a new record seems to follow; 0 if none
}

func (s *Values) inArray() bool { return s.place >= afterBracket }

func (s *Values) next(data []byte, last bool) piece {
	if s.scan.at == 0 {
		if p, found := s.between(data, last); found {
			return p
		}
		s.midLine = true
		if data[0] == '{' || data[0] == '[' {
			if end, _, err := rawjson.ScanValue(data, 0, 0); err == nil {
				return s.finish(data[:end], false)
			}
		} else {
			s.scan.toLineEnd = !s.inArray()
		}
	}
	if !s.scan.toLineEnd {
		end, balanced := s.scan.end(data, s.indent, s.inArray())
		switch {
		case end < 0 && !last:
			return piece{}
		case end < 0 && s.scan.recoverAt > 0:
			return s.finish(data[:s.scan.recoverAt], true)
		case end < 0:
			return s.finish(data, true)
		case s.scan.dropped:
			return s.finish(data[:end], false)
		}
		if valid := rawjson.Valid(data[:end]) == nil; valid || !balanced || s.inArray() {
			return s.finish(data[:end], !valid)
		}
		s.scan.at, s.scan.toLineEnd, s.scan.fault = end, true, true
	}
	if i := bytes.IndexByte(data[s.scan.at:], '\n'); i >= 0 {
		return s.finish(data[:s.scan.at+i], s.scan.fault)
	}
	if last {
		return s.finish(data, s.scan.fault)
	}
	s.scan.at = len(data)
	return piece{}
}

func (s *Values) finish(text []byte, broken bool) piece {
	p := piece{kind: record, length: len(text)}
	if !s.scan.dropped && (broken || s.inArray() && text[0] != '{') {
		p.fault = json.Explain(bytes.TrimRight(text, " \t\r\n"))
	}
	s.scan, s.beforePiece = valueScan{}, s.mark()
	if s.inArray() {
		s.place, s.damaged = afterElement, s.damaged || broken
	} else {
		s.place = atTop
	}
	return p
}

// between returns the piece that data starts with, unless that is a value.
func (s *Values) between(data []byte, last bool) (p piece, found bool) {
	if len(data) == 0 {
		if last && s.inArray() && !s.damaged {
			return s.damage("the input ends before its array is closed"), true
		}
		return piece{}, true
	}
	if n := rawjson.SkipSpace(data, 0); n > 0 {
		if i := bytes.LastIndexByte(data[:n], '\n'); i >= 0 {
			s.midLine, s.indent = false, n-i-1
		} else if !s.midLine {
			s.indent += n
		}
		return piece{kind: gap, length: n}, true
	}
	switch c := data[0]; {
	case s.place == atStart && c == '[':
		s.place = afterBracket
	case !s.inArray():
		return piece{}, false
	case !s.damaged && (c == ',' && s.place != afterElement || c == ']' && s.place == afterComma):
		return s.damage("the array has a comma too many"), true
	case c == ',':
		s.place = afterComma
	case c == ']':
		s.place = atTop
	case !s.damaged && s.place == afterElement:
		return s.damage("expected a comma between the elements of the array"), true
	default:
		return piece{}, false
	}
	data[0], s.midLine = ' ', true
	return piece{kind: gap, length: 1}, true
}

func (s *Values) damage(cause string) piece {
	s.beforePiece = s.mark()
	s.damaged = true
	return piece{kind: record, fault: vec.Faultf("not valid JSON: %s", cause)}
}

// end returns where the value ends, or -1, and whether its brackets match. If
// they do not, it ends before the first line that seems to start a record: one
// that is indented no further than the value's own.
func (s *valueScan) end(data []byte, indent int, inArray bool) (end int, balanced bool) {
	for ; s.at < len(data); s.at++ {
		c := data[s.at]
		switch {
		case c == '\n':
			if s.depth == 0 {
				return s.at, true
			}
			s.broken = s.broken || s.inString
			s.inString, s.escaped = false, false
			s.lines, s.lineBreak, s.indent, s.atLineStart = s.lines+1, s.at, 0, true
			continue
		case s.inString:
			s.inString, s.escaped = s.escaped || c != '"', !s.escaped && c == '\\'
			continue
		case c == ' ' || c == '\t' || c == '\r':
			s.indent++
			continue
		}
		if s.atLineStart && s.recoverAt == 0 && s.startsRecord(c, indent) {
			s.recoverAt = s.lineBreak
		}
		switch c {
		case '"':
			s.inString = true
		case '{', '[':
			misplaced := s.depth > 0 && s.previous != '[' && s.previous != ',' && s.previous != ':'
			s.broken = s.broken || misplaced || s.depth > rawjson.MaxDepth
			s.depth++
		case '}', ']':
			if s.depth == 0 && c == ']' {
				return s.at, true
			}
			if s.depth--; s.depth <= 0 {
				return s.at + 1, true
			}
		case ',':
			if s.depth == 0 && inArray {
				return s.at, true
			}
		}
		if s.broken && s.recoverAt > 0 {
			return s.recoverAt, false
		}
		s.previous, s.atLineStart = c, false
	}
	return -1, false
}

func (s *valueScan) startsRecord(c byte, indent int) bool {
	if c == '}' || c == ']' || c == ',' || c == '"' {
		return false
	}
	return s.indent <= indent || s.lines == 1 && c == '{' && s.previous != '['
}

// run takes JSON Lines without scanning them. No valid value has a line that ends
// in } followed by one that starts with {, so a record must end there.
func (s *Values) run(data []byte, most int) (length, records int) {
	if s.place != atTop {
		return 0, 0
	}
	start := bytes.IndexByte(data[:min(len(data), 2)], '\n') + 1
	if start == 0 || !IsBlank(data[:start]) {
		return 0, 0
	}
	for records < most && start < len(data) && data[start] == '{' {
		line, rest := CutLine(data[start:])
		if len(rest) == 0 || rest[0] != '{' || line[len(line)-1] != '}' {
			break
		}
		length, records, s.indent = start+len(line), records+1, 0
		start = len(data) - len(rest)
	}
	return length, records
}

// drop leaves a byte, so that the scan is still known to have begun.
func (s *Values) drop() int {
	n := s.scan.at - 1
	s.scan.at, s.scan.recoverAt, s.scan.dropped = 1, 0, true
	s.scan.lineBreak = max(s.scan.lineBreak-n, 1)
	return n
}
