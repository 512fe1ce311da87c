package kafka

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
)

const changelogSuffix = ".changelog"

// names are what a pipeline is called in Kafka.
type names struct {
	pipeline  string // as shown
	group     string // has its offsets. It is also a single pipeline's transactional id
	election  string // the group that picks a single pipeline's leader
	changelog string
}

func (c *Cluster) namesOf(pipeline string) (names, error) {
	base := c.config.groupPrefix + pipeline
	n := names{pipeline: diag.Printable(pipeline), group: base, election: base + ".leader", changelog: base + changelogSuffix}
	if !plan.IsTopicName(n.changelog) {
		return n, fmt.Errorf("pipeline %s needs another name to run on Kafka: it is part of a topic's, and %s", n.pipeline, topicNameRule)
	}
	return n, nil
}

// An instance tells one copy of a pipeline from the others, and is the same after
// a crash. So the restarted copy takes its place in the group, and aborts its
// transaction, without waiting for either to time out.
type instance struct {
	id   string
	lock *flock.Flock // keeps the id from other copies; nil if the user chose it
}

func (c *Cluster) claimInstance(n names, stateDir string) (*instance, error) {
	if c.config.instanceID != "" {
		return &instance{id: c.config.instanceID}, nil
	}
	if stateDir != "" {
		i, err := instanceInFolder(stateDir)
		if err != nil {
			return nil, fmt.Errorf("cannot keep this copy's id in %s: %w; pass --state with a folder that can be written", diag.Printable(stateDir), err)
		}
		return i, nil
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("streamsql-%d", os.Getuid()))
	// Copies that would not see each other's locks get ids that differ in this.
	scope := fmt.Sprintf("%08x", uint32(xxhash.Sum64String(fmt.Sprint(dir, c.seeds, n.group))))
	lock, number, err := lockFirstFree(dir, scope)
	if err != nil {
		c.config.log.Warn("this copy has no lasting id, so after a crash it waits for the session timeout; pass --state or -X group.instance.id",
			"pipeline", n.pipeline, "cause", err)
		return &instance{id: randomID()}, nil
	}
	return &instance{id: fmt.Sprintf("%s-%s-%d", hostName(), scope, number), lock: lock}, nil
}

// instanceInFolder keeps the id in a file, as one line, so that it moves with the folder.
func instanceInFolder(dir string) (*instance, error) {
	lock, number, err := lockFirstFree(dir, checkpoint.InstancePrefix)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, fmt.Sprintf("%s.%d", checkpoint.InstancePrefix, number))
	text, err := os.ReadFile(path)
	id := strings.TrimSpace(string(text))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !plan.IsTopicName(id) {
		id = randomID()
		err = checkpoint.WriteFile(path, []byte(id+"\n"))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &instance{id: id, lock: lock}, nil
}

// lockFirstFree locks the first of some numbered files that no live copy has.
func lockFirstFree(dir, prefix string) (lock *flock.Flock, number int, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, 0, err
	}
	for ; ; number++ {
		lock = flock.New(filepath.Join(dir, fmt.Sprintf("%s.%d.lock", prefix, number)))
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, number, err
		}
	}
}

func randomID() string { return hostName() + "-" + strings.ToLower(rand.Text()[:12]) }

// hostName returns the host's name, if an instance id may hold it.
func hostName() string {
	if host, err := os.Hostname(); err == nil && plan.IsTopicName(host) {
		return host[:min(len(host), 100)]
	}
	return "host"
}

func (i *instance) release() {
	if i != nil && i.lock != nil {
		_ = i.lock.Close() // the file is empty, and the lock ends with the process anyway
	}
}
