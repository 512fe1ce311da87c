// Package difftest checks the engine against a model: a naive evaluator that takes
// the unoptimized plan one row at a time, and shares no logic with the engine.
// Scripts and their data are drawn from a seed. The package has only tests.
//
//	go test ./internal/difftest                      # the usual seeds
//	go test ./internal/difftest -seeds 50000 -from 1000000 -timeout 0
//	go test ./internal/difftest -seed 1234 -v        # one, printed in full
//
// The model starts from the bound plan, so it cannot see a name that was bound to
// the wrong column. The script tests cover that.
package difftest
