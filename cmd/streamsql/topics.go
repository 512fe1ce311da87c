package main

import (
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/planner"
)

// topicSources returns the names of a script's sources that are read from Kafka.
// Their lag is in records and that of the others in bytes, and a status does not say which.
func topicSources(files []*diag.File, o engine.Options) map[string]bool {
	if o.Local != "" {
		return nil
	}
	script, _ := planner.Compile(files, planner.Options{Variable: o.Variable, NoOptimize: true, Unnamed: true})
	if script == nil {
		return nil
	}
	topics := make(map[string]bool)
	var visit func(plan.Node)
	visit = func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			topics[n.Source.Name] = n.Source.Place.Kind != plan.File
		case *plan.Lookup:
			visit(n.Table.Rows)
		}
		for _, input := range n.Inputs() {
			visit(*input)
		}
	}
	for _, task := range script.Tasks {
		if job, ok := task.(*plan.Job); ok {
			visit(job.Root)
		}
	}
	return topics
}
