package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A digest stands for the rows of a query's output files, whatever their order within each file.
type digest struct {
	rows int
	sum  uint64
}

// digestOf reads the files that match a pattern. Numbers and timestamps count by
// value, since the two engines spell them differently.
func digestOf(pattern string) (digest, error) {
	var d digest
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return d, err
	}
	for _, path := range paths {
		if err := d.addFile(path); err != nil {
			return d, fmt.Errorf("%s: %w", path, err)
		}
	}
	return d, nil
}

func (d *digest) addFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	sink := strings.TrimPrefix(filepath.Base(path), "out.")
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		text, err := normalized(lines.Bytes())
		if err != nil {
			return err
		}
		d.rows++
		d.sum += xxhash.Sum64String(sink + text)
	}
	return lines.Err()
}

func normalized(line []byte) (string, error) {
	var row map[string]json.RawMessage
	if err := json.Unmarshal(line, &row); err != nil {
		return "", err
	}
	for name, value := range row {
		switch {
		case name == "ts":
			spelling := strings.TrimSuffix(strings.Replace(string(bytes.Trim(value, `"`)), " ", "T", 1), "Z")
			at, err := time.Parse("2006-01-02T15:04:05", spelling)
			if err != nil {
				return "", err
			}
			row[name] = fmt.Append(nil, at.UnixMicro())
		case value[0] != '"' && bytes.Contains(value, []byte(".")):
			row[name] = bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
		}
	}
	text, err := json.Marshal(row)
	return string(text), err
}
