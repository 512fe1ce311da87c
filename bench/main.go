// Bench runs the benchmark's queries with streamsql and with DuckDB, checks that
// they give the same rows, and prints what each cost. See docs/performance.md.
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/bench/workload"
)

//go:embed duckdb
var scripts embed.FS

type bench struct {
	streamsql, duckdb string
	data              string
	runs              int
}

func main() {
	var b bench
	flag.StringVar(&b.streamsql, "streamsql", "bin/streamsql", "the command to measure")
	flag.StringVar(&b.duckdb, "duckdb", "duckdb", "DuckDB's command")
	flag.StringVar(&b.data, "data", "bench/.data", "the folder for the generated input, which is kept")
	flag.IntVar(&b.runs, "runs", 5, "runs of each query")
	events := flag.Int("events", 2_000_000, "events to generate; the other inputs scale with them")
	table := flag.Int("table", 0, "instead, look rows up in a table this large, with --memory 128MB")
	flag.Parse()

	var err error
	switch {
	case b.runs < 1 || *events < 20:
		err = errors.New("it takes one run or more, of twenty events or more")
	case *table > 0:
		err = b.largeTable(*table)
	default:
		err = b.compare(*events)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b bench) compare(events int) error {
	dir := filepath.Join(b.data, "shop-"+strconv.Itoa(events))
	if err := workload.Generate(dir, workload.Shop(events)); err != nil {
		return err
	}
	fmt.Println("| Query | Rows out | CPU s | DuckDB | Ratio | Wall s | DuckDB | Peak MB | DuckDB |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, query := range []string{"flatten", "reshape", "enrich", "join"} {
		if err := b.compareQuery(dir, query); err != nil {
			return fmt.Errorf("%s: %w", query, err)
		}
	}
	return clean(dir)
}

// compareQuery lets the engines take turns, so that a busy machine slows both.
func (b bench) compareQuery(dir, query string) error {
	var ourRuns, peerRuns []cost
	for range b.runs {
		if err := clean(dir); err != nil {
			return err
		}
		ours, err := measure(b.ours(dir, workload.Script("sources", query)))
		if err != nil {
			return err
		}
		peer, err := measure(b.peer(dir, peerScript("tables", query)))
		if err != nil {
			return err
		}
		ourRuns, peerRuns = append(ourRuns, ours), append(peerRuns, peer)
	}
	got, ourErr := digestOf(filepath.Join(dir, "out.*.jsonl"))
	want, peerErr := digestOf(filepath.Join(dir, "out", "*.jsonl"))
	if err := errors.Join(ourErr, peerErr); err != nil {
		return err
	}
	if got != want || got.rows == 0 {
		return fmt.Errorf("streamsql's %d rows are not DuckDB's %d; both are in %s", got.rows, want.rows, dir)
	}
	ours, peer := typical(ourRuns), typical(peerRuns)
	fmt.Printf("| %s | %d | %.2f | %.2f | %.2f | %.2f | %.2f | %d | %d |\n", query, got.rows,
		ours.cpu.Seconds(), peer.cpu.Seconds(), ours.cpu.Seconds()/peer.cpu.Seconds(),
		ours.wall.Seconds(), peer.wall.Seconds(), ours.peakMB, peer.peakMB)
	return nil
}

func (b bench) largeTable(members int) error {
	dir := filepath.Join(b.data, "club-"+strconv.Itoa(members))
	topics := workload.Club(members)
	if err := workload.Generate(dir, topics); err != nil {
		return err
	}
	cmd := b.ours(dir, workload.Script("large_table"), "--memory", "128MB")
	cmd.Env = append(os.Environ(), "GODEBUG=gctrace=1")
	c, err := measure(cmd)
	if err != nil {
		return err
	}
	got, err := digestOf(filepath.Join(dir, "out.*.jsonl"))
	if err != nil {
		return err
	}
	if visits := topics[1].Count; got.rows != visits {
		return fmt.Errorf("%d of %d visits found their member", got.rows, visits)
	}
	fmt.Printf("%d table rows, %d probes: %.1f s wall, %.1f s CPU, Go heap at most %d MB, resident at most %d MB\n",
		members, got.rows, c.wall.Seconds(), c.cpu.Seconds(), peakHeapMB(c.stderr), c.peakMB)
	return clean(dir)
}

// peakHeapMB reads the collector's trace, in which "a->b->c MB" has the heap at
// the end of marking, its greatest, in the middle.
func peakHeapMB(trace string) int {
	peak := 0
	for _, match := range regexp.MustCompile(`->(\d+)->\d+ MB`).FindAllStringSubmatch(trace, -1) {
		mb, _ := strconv.Atoi(match[1])
		peak = max(peak, mb)
	}
	return peak
}

func (b bench) ours(dir, sql string, flags ...string) *exec.Cmd {
	return exec.Command(b.streamsql, append([]string{"run", "-c", sql, "--local", dir}, flags...)...)
}

func (b bench) peer(dir, sql string) *exec.Cmd {
	cmd := exec.Command(b.duckdb, "-c", sql)
	if abs, err := filepath.Abs(cmd.Path); err == nil {
		cmd.Path = abs
	}
	cmd.Dir = dir
	return cmd
}

func peerScript(names ...string) string {
	var sql strings.Builder
	for _, name := range names {
		text, err := scripts.ReadFile("duckdb/" + name + ".sql")
		if err != nil {
			panic(err) // the names are this program's own
		}
		sql.Write(text)
	}
	return sql.String()
}

// clean removes both engines' output, and leaves the empty folder that DuckDB writes to.
func clean(dir string) error {
	paths, err := filepath.Glob(filepath.Join(dir, "out*"))
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return errors.Join(err, os.Mkdir(filepath.Join(dir, "out"), 0o755))
}
