package engine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestGuardTurnsAPanicIntoOneLine(t *testing.T) {
	var none []error
	err := engine.Guard(func() error { return none[0] })
	if !engine.IsInternal(err) || !strings.Contains(err.Error(), "engine/errors_test.go:") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
	if err := engine.Guard(func() error { return errors.New("plain") }); engine.IsInternal(err) {
		t.Errorf("got %v", err)
	}
}
