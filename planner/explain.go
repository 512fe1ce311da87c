package planner

import (
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/planner/internal/explain"
)

// ExplainFormat is a way to write plans.
type ExplainFormat string

// The ways to write plans.
const (
	ExplainText    ExplainFormat = "text"
	ExplainJSON    ExplainFormat = "json"
	ExplainMermaid ExplainFormat = "mermaid"
)

// Explained is a job to explain.
type Explained struct {
	Job     *plan.Job
	Profile *plan.Profile // nil unless the job has been run to analyze it
	// Delivery is the job's guarantees, if it does more than replace files when it ends.
	Delivery []string
}

// Explain describes each job: its plan, what the optimizer changed, the state
// that it keeps and its delivery guarantee. Any other format than those above is
// text. The result is safe for a terminal, and shows no variable's value.
func Explain(jobs []Explained, format ExplainFormat) string {
	described := make([]explain.Job, len(jobs))
	for i, j := range jobs {
		described[i] = explain.Describe(j.Job, j.Profile)
		if j.Delivery != nil {
			described[i].Delivery = j.Delivery
		}
	}
	switch format {
	case ExplainJSON:
		return explain.JSON(described)
	case ExplainMermaid:
		return explain.Mermaid(described)
	}
	return explain.Text(described)
}
