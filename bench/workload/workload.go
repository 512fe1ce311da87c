// Package workload is the made-up data and the queries that the benchmark times
// and the crash tests interrupt.
package workload

import (
	"embed"
	"strings"
)

//go:embed queries
var queries embed.FS

// Script joins the named files of the queries folder. It panics if one is not there.
func Script(names ...string) string {
	var sql strings.Builder
	for _, name := range names {
		text, err := queries.ReadFile("queries/" + name + ".sql")
		if err != nil {
			panic(err)
		}
		sql.Write(text)
	}
	return sql.String()
}
