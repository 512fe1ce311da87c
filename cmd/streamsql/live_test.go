//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// patience only ends a test that would hang. One that passes never waits for it.
const patience = time.Minute

// A transcript is what a running process has written so far.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// await returns what read gives, once that has the part.
func (p *process) await(t *testing.T, part string, read func() string) string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		text := read()
		if strings.Contains(text, part) {
			return text
		}
		if time.Now().After(deadline) || strings.Contains(p.stderr.String(), `"level":"ERROR"`) {
			t.Fatalf("%q never came in\n%s\nstandard error:\n%s", part, text, &p.stderr)
		}
	}
}

func (p *process) stop(t *testing.T, signal syscall.Signal) {
	t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if status := p.status(); status != exitDone {
		t.Fatalf("exit status %d\n%s", status, &p.stderr)
	}
}

// page returns a reader of a page that the process serves, with the status before it.
func (p *process) page(t *testing.T, path string) func() string {
	t.Helper()
	const before = `"address":"`
	_, rest, _ := strings.Cut(p.await(t, before, p.stderr.String), before)
	address, _, _ := strings.Cut(rest, `"`)
	return func() string {
		response, err := http.Get("http://" + address + path)
		if err != nil {
			t.Fatalf("%v\n%s", err, &p.stderr)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.Status + "\n" + string(body)
	}
}

func output() string {
	text, _ := os.ReadFile("out.jsonl")
	return string(text)
}

func grow(t *testing.T, text string) {
	t.Helper()
	f, err := os.OpenFile("in.jsonl", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := f.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

func TestFollowedFileStopsAndResumes(t *testing.T) {
	enter(t, tree{"in.jsonl": one})
	// With so long an interval, only the stop can commit.
	flags := says("--follow", "--state", "s", "--commit-interval", "1h", "--listen", "0", "--log-format", "json")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		p := start(t, copyFile, flags...)
		metrics := p.page(t, "/metrics")
		p.await(t, `streamsql_source_rows_total{pipeline="p",source="s"} 1`+"\n", metrics)
		grow(t, two)
		p.await(t, `streamsql_source_rows_total{pipeline="p",source="s"} 2`+"\n", metrics)
		p.await(t, `streamsql_source_lag_bytes{pipeline="p",source="s"} 0`, metrics)
		p.stop(t, signal)
		grow(t, three)
	}
	if got := output(); got != one+two+three+two {
		t.Errorf("the output is\n%s", got)
	}

	if err := os.WriteFile("in.jsonl", []byte(three), 0o666); err != nil {
		t.Fatal(err)
	}
	if status, _, stderr := invoke("", sql(copyFile, "--state", "s", "--reset")...); status != exitDone || output() != three {
		t.Errorf("after --reset: exit status %d\n%s%s", status, stderr, output())
	}
}

func TestRowsOfAQuietStreamAreNotHeldBack(t *testing.T) {
	for format, want := range map[string]string{"table": "│ 1 │\n", "csv": "1\n", "json": one} {
		t.Run(format, func(t *testing.T) {
			enter(t, tree{"in.jsonl": one})
			p := start(t, "SELECT * FROM 'in.jsonl'", "--follow", "-o", format)
			defer time.AfterFunc(patience, func() { _ = p.Process.Kill() }).Stop()
			rows := bufio.NewReader(p.stdout)
			for range 2 {
				for line, err := "", error(nil); line != want; {
					if line, err = rows.ReadString('\n'); err != nil {
						t.Fatalf("%v\n%s", err, &p.stderr)
					}
				}
				grow(t, one)
			}
			if p.stop(t, syscall.SIGINT); p.stderr.String() != "" {
				t.Errorf("a query said\n%s", &p.stderr)
			}
		})
	}
}

func TestSecondSignalStopsAtOnce(t *testing.T) {
	// Nothing drains standard output, so the job is stuck in a write and cannot commit.
	enter(t, tree{"in.jsonl": `{"s":"` + strings.Repeat("x", 512<<10) + "\"}\n"})
	p := start(t, "SELECT * FROM 'in.jsonl'", "--follow")
	if _, err := p.stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	ended := make(chan int)
	go func() { ended <- p.status() }()
	for {
		_ = p.Process.Signal(syscall.SIGTERM)
		select {
		case status := <-ended:
			if status != -1 {
				t.Errorf("exit status %d, want death by the signal\n%s", status, &p.stderr)
			}
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

const password = "hunter2"

// broker starts a Kafka whose topic "in" has the values, and returns the flags that log in to it.
func broker(t *testing.T, values ...string) []string {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in", "out"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ana", password))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.SASL(plain.Auth{User: "ana", Pass: password}.AsMechanism()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for _, value := range values {
		if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Value: []byte(value)}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	return says("-b", cluster.ListenAddrs()[0],
		"-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanism=PLAIN", "-X", "sasl.username=ana", "-X", "sasl.password="+password)
}

func TestPipelineOnKafka(t *testing.T) {
	const script = `CREATE STREAM s (n INT) WITH (topic = 'in'); CREATE SINK big WITH (topic = 'out');
		CREATE PIPELINE p AS SELECT * FROM s WHERE n > 1 ROUTE TO big`
	login := broker(t, one, two, three)
	p := start(t, script, append(says("--listen", "0", "--log-format", "json", "--log-level", "debug"), login...)...)

	p.await(t, "200 OK\nready\np: running\n", p.page(t, "/readyz"))
	var metrics string
	for _, line := range says(
		`streamsql_pipeline_info{mode="shared",pipeline="p"} 1`,
		`streamsql_source_rows_total{pipeline="p",source="s"} 3`,
		`streamsql_sink_rows_total{pipeline="p",sink="big"} 2`,
		`streamsql_source_lag_records{pipeline="p",source="s"} 0`,
		`streamsql_last_commit_timestamp_seconds{pipeline="p"}`,
	) {
		metrics = p.await(t, line, p.page(t, "/metrics"))
	}
	p.stop(t, syscall.SIGTERM)

	for line := range strings.Lines(p.stderr.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is not JSON: %s", line)
		}
	}
	if strings.Contains(metrics+p.stderr.String(), password) {
		t.Errorf("the secret is shown:\n%s", &p.stderr)
	}
	useCase{args: append(sql("SELECT * FROM TOPIC 'out'", "--until-end"), login...), stdout: two + three}.check(t)
}

func TestStandbyIsReadyAndTakesOver(t *testing.T) {
	const script = "CREATE SINK few WITH (topic = 'out'); CREATE PIPELINE p AS SELECT * FROM TOPIC 'in' LIMIT 9 ROUTE TO few"
	flags := append(broker(t, one), "--listen", "0", "--log-format", "json")
	leader := start(t, script, flags...)
	leader.await(t, "200 OK\nready\np: running\n", leader.page(t, "/readyz"))
	standby := start(t, script, flags...)
	standby.await(t, "200 OK\nready\np: standby\n", standby.page(t, "/readyz"))
	leader.stop(t, syscall.SIGTERM)
	standby.await(t, "200 OK\nready\np: running\n", standby.page(t, "/readyz"))
	standby.stop(t, syscall.SIGTERM)
}
