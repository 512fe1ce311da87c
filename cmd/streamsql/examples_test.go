package main

import (
	"os"
	"strings"
	"testing"
)

func TestExamples(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for args, want := range map[string]string{
		"run shop/activity.sql":                           `{"id":2,"customer":"Ana","amount":19.90,"device":"{\"os\":\"ios\"}","segment":"br:ios"}`,
		"run payments/unpaid.sql --local payments/topics": `{"id":2,"amount":480.50}`,
		"test .": "1 passed, 0 failed",
	} {
		if status, stdout, stderr := invoke("", strings.Fields(args)...); status != 0 || !strings.Contains(stdout, want) || stderr != "" {
			t.Errorf("%s: status %d, want %s in\n%s%s", args, status, want, stdout, stderr)
		}
	}
}
