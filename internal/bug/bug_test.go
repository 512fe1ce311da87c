package bug_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/bug"
)

func TestGuardTurnsAPanicIntoOneLine(t *testing.T) {
	var none []error
	err := bug.Guard(func() error { return none[0] })
	if !errors.Is(err, bug.ErrInternal) || !strings.Contains(err.Error(), "bug/bug_test.go:") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
	if err := bug.Guard(func() error { return errors.New("plain") }); errors.Is(err, bug.ErrInternal) {
		t.Errorf("got %v", err)
	}
}
