package main

import "testing"

func TestCommandLine(t *testing.T) {
	const query = "SELECT 1 AS n"
	checkAll(t, []useCase{
		{name: "version", args: says("version"), prints: says("streamsql ")},
		{name: "help", args: says("--help"), prints: says("explain", "--local")},
		{name: "completion", args: says("completion", "zsh"), prints: says("#compdef streamsql")},
		{name: "unknown shell", args: says("completion", "csh"), status: 2, stderr: says("bash, zsh")},
		{name: "unknown command", args: says("rnu"), status: 2, stderr: says(`did you mean "run"?`)},
		{name: "a script for a command", files: tree{"q.sql": query}, args: says("q.sql"), status: 2, stderr: says("streamsql run q.sql")},
		{name: "unknown flag", args: sql(query, "--wokers=1"), status: 2, stderr: says("did you mean --workers?")},
		{name: "no script", args: says("run"), status: 2, stderr: says("no script")},
		{name: "missing script", files: tree{"query.sql": query}, args: says("run", "qeury.sql"), status: 2, stderr: says(`did you mean "query.sql"?`)},
		{name: "two kinds of script", args: sql(query, "q.sql"), status: 2, stderr: says("not both")},
		{name: "piped script", stdin: query, stdout: one},
		{name: "piped script that reads standard input", stdin: "SELECT * FROM '-'", status: 2, stderr: says("<stdin>:1:", "holds the script")},
		{name: "several files are one script", files: tree{"a.sql": "CREATE VIEW v AS " + query, "b.sql": "SELECT * FROM v"},
			args: says("run", "a.sql", "b.sql"), stdout: one},
		{name: "a wrong script", args: sql("SELECT FROM"), status: 2, stderr: says("<command>:1:")},
		{name: "nothing to run", args: sql("-- nothing"), stderr: says("no query")},

		{name: "no workers", args: sql(query, "--workers", "0"), status: 2, stderr: says(`--workers takes a whole number from 1 to 1024, not "0"`)},
		{name: "memory without a unit", args: sql(query, "--memory", "512"), status: 2, stderr: says("such as 512MB")},
		{name: "unknown output", args: sql(query, "-o", "xml"), status: 2, stderr: says("table, json or csv")},
		{name: "set without a name", args: sql(query, "--set", "hunter2"), status: 2, stderr: says("NAME=VALUE"), secret: "hunter2"},
		{name: "records without local", args: sql(query, "--records"), status: 2, stderr: says("--local")},
		{name: "good values", args: sql(query, "--memory", "1.5GiB", "--workers", "3", "--no-optimize"), stdout: one},

		{name: "a flag from the environment", env: tree{"STREAMSQL_OUTPUT": "csv"}, args: sql(query), stdout: "n\n1\n"},
		{name: "the flag beats the environment", env: tree{"STREAMSQL_OUTPUT": "xml"}, args: sql(query, "-o", "json"), stdout: one},
		{name: "a bad value in the environment", env: tree{"STREAMSQL_NO_OPTIMIZE": "maybe"}, args: sql(query),
			status: 2, stderr: says("STREAMSQL_NO_OPTIMIZE takes true or false")},
		{name: "set beats the environment", env: tree{"A": "no", "B": "b"}, args: sql("SELECT '${A}${B}' AS s", "--set", "A=a=,"),
			stdout: "{\"s\":\"a=,b\"}\n"},

		{name: "table", args: sql(query, "-o", "table"), stdout: "┌───┐\n│ n │\n├───┤\n│ 1 │\n└───┘\n"},
		{name: "a listing is printed like rows", args: sql("CREATE STREAM s (id INT) WITH (topic = 's'); DESCRIBE s", "-o", "csv"), prints: says("\nid,INT")},
	})
}
