package main

import (
	"net"
	"testing"
)

const (
	constant = "SELECT 1 AS n"
	copyFile = "CREATE STREAM s (n INT) WITH (path = 'in.jsonl'); CREATE PIPELINE p AS SELECT * FROM s ROUTE TO 'out.jsonl'"
)

func TestLiveFlags(t *testing.T) {
	topic := tree{"d/t.jsonl": one}
	checkAll(t, []useCase{
		{name: "reset without state", args: sql(copyFile, "--reset"), status: 2, stderr: says("nothing to reset")},
		{name: "reset of a query", args: sql("SELECT * FROM 'in.jsonl'", "--follow", "--reset"), status: 2, stderr: says("nothing to reset")},
		{name: "state without a pipeline", args: sql("SELECT * FROM 'in.jsonl' ROUTE TO 'out.jsonl'", "--state", "s"), status: 2, stderr: says("PIPELINE")},
		{name: "state is a file", files: tree{"s": ""}, args: sql(copyFile, "--state", "s"), status: 2, stderr: says("--state takes a folder")},
		{name: "local with brokers", args: sql(constant, "--local", "d", "-b", "localhost:1"), status: 2, stderr: says("cannot go together")},
		{name: "local beats the environment's brokers", files: topic, env: tree{"STREAMSQL_BROKERS": "localhost:1"},
			args: sql("SELECT * FROM TOPIC 't'", "--local", "d"), stdout: one},
		{name: "no brokers", args: sql("SELECT * FROM TOPIC 't'"), status: 2, stderr: says("--brokers")},
		{name: "zero interval", args: sql(constant, "--commit-interval", "0s"), status: 2, stderr: says("--commit-interval takes a time of 1ms or more")},
		{name: "time without a unit", env: tree{"STREAMSQL_RETRY_FOR": "30"}, args: sql(constant), status: 2, stderr: says("STREAMSQL_RETRY_FOR takes a time")},
		{name: "empty prefix", args: sql(constant, "--group-prefix="), status: 2, stderr: says("cannot be empty")},
		{name: "bad address", args: sql(constant, "--listen", "localhost"), status: 2, stderr: says("a port or an address")},
		{name: "missing properties", args: sql(constant, "-F", "none.properties"), status: 2, stderr: says("none.properties")},
		{name: "a property on each line", env: tree{"STREAMSQL_KAFKA_PROPERTY": "group.id=a,b\nacks=1\n"}, args: sql(constant),
			stdout: one, stderr: says("group.id", "acks")},
		{name: "until-end ends a followed file", files: tree{"in.jsonl": one}, args: sql("SELECT * FROM 'in.jsonl'", "--follow", "--until-end"), stdout: one},
		{name: "explain tells the guarantee", args: says("explain", "-c", copyFile, "--state", "s"), prints: says("exactly once")},
		{name: "check knows that followed files never end", args: says("check", "--follow", "-c", "SELECT * FROM 'in.jsonl' ORDER BY n"),
			status: 2, stderr: says("ORDER BY")},
	})
}

func TestPropertiesAreNeverShown(t *testing.T) {
	const secret = "hunter2"
	const pair = "sasl.password=" + secret
	cases := []useCase{
		{name: "no equals sign", args: sql(constant, "-X", "sasl.password:"+secret), stderr: says("KEY=VALUE")},
		{name: "no key", args: sql(constant, "-X", "="+secret), stderr: says("KEY=VALUE")},
		{name: "a space for the equals sign", args: sql(constant, "-X", "sasl.password", secret), stderr: says("KEY=VALUE")},
		{name: "a space in the value", args: says("run", "-X", "sasl.password=my", secret), stderr: says("quotes")},
		{name: "a space in the value, with no command", args: says("-X", "sasl.password=my", secret), stderr: says("quotes")},
		{name: "no flag", args: sql(constant, pair), stderr: says("put -X before")},
		{name: "the wrong letter", args: sql(constant, "-x"+pair), stderr: says("unknown shorthand")},
		{name: "too many dashes", args: sql(constant, "---X"+pair), stderr: says("bad flag syntax")},
		{name: "taken for a file", args: sql(constant, "-F", pair), stderr: says("use -X")},
		{name: "swallowed by another flag", args: sql(constant, "--workers", "-X"+pair), stderr: says("--workers takes")},
		{name: "a command that has no -X", args: says("test", "-X"+pair), stderr: says("unknown shorthand")},
		{name: "in the environment", env: tree{"STREAMSQL_KAFKA_PROPERTY": secret}, args: sql(constant), stderr: says("STREAMSQL_KAFKA_PROPERTY takes")},
		{name: "a property that is refused", args: sql(constant, "-X", "linger.ms="+secret), stderr: says("linger.ms")},
	}
	for _, c := range cases {
		c.status, c.secret = exitWrong, secret
		t.Run(c.name, c.check)
	}
	useCase{args: says("run", "-X", pair, "--help"), prints: says("--kafka-property"), secret: secret}.check(t)
}

func TestLogFormat(t *testing.T) {
	const asJSON = "--log-format=json"
	checkAll(t, []useCase{
		{name: "a wrong script", args: sql("SELECT nope(1)", asJSON), status: 2, stderr: says(`"level":"ERROR"`, `"at":"<command>:1:8"`)},
		{name: "a failed run", args: sql("SELECT * FROM 'none.jsonl'", asJSON), status: 1, stderr: says(`"level":"ERROR"`, "none.jsonl")},
		{name: "a warning", args: sql("-- nothing", asJSON), stderr: says(`"level":"WARN","msg":"the script has no query`)},
		{name: "a wrong flag before it", args: sql(constant, "--wokers=1", "--log-format", "json"), status: 2, stderr: says(`"hint":"did you mean --workers?"`)},
		{name: "a wrong flag, and the environment", env: tree{"STREAMSQL_LOG_FORMAT": "json"}, args: sql(constant, "--nope"), status: 2, stderr: says(`"level":"ERROR"`)},
		{name: "only errors", args: sql("-- nothing", "--log-level", "error")},
		{name: "a query is quiet", args: sql(constant, "--listen", "0"), stdout: one},
		{name: "unless it is asked", args: sql(constant, "--listen", "0", "--log-level", "info"), stdout: one, stderr: says("level=INFO", "address=127.0.0.1:")},
	})
}

func TestPortInUseFailsBeforeAnyWork(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	useCase{
		files: tree{"in.jsonl": one}, args: sql(copyFile, "--state", "s", "--listen", taken.Addr().String()),
		status: exitFailed, stderr: says("cannot listen on " + taken.Addr().String()),
	}.check(t)
}

func TestDeployedScriptsCompile(t *testing.T) {
	for script, mode := range map[string]string{"enrich.sql": "shared:", "unpaid.sql": "single:"} {
		status, stdout, stderr := invoke("", "explain", "../../deploy/kubernetes/"+script)
		if status != exitDone || stderr != "" {
			t.Errorf("%s: exit status %d\n%s", script, status, stderr)
		}
		hasAll(t, script, stdout, says(mode))
	}
}
