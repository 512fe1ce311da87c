//go:build integration

package integration

import "syscall"

// noOrphan ends a child with the tests, even if they are killed or time out.
func noOrphan() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
