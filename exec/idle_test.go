package exec_test

import "testing"

const unmatched = "SELECT a.v FROM a LEFT JOIN b WITHIN INTERVAL '5' SECOND ON a.k = b.k"

func TestAQuietPartitionHoldsTheWatermark(t *testing.T) {
	r := newRig(t, 1)
	r.mustStart(streams("") + unmatched)
	r.give("a", 0, record(1, 1, 0))
	r.give("a", 0, record(2, 2, 60))
	r.expect()
	r.expect()
}

func TestAnIdleSourceGoesAlongWithTheOthers(t *testing.T) {
	r := newRig(t, 2)
	r.mustStart(streams(", idle_timeout = '0s'") + unmatched)
	r.expect()
	r.give("a", 1, record(1, 1, 0))
	r.give("a", 1, record(2, 2, 60))
	r.expect(`{"v":1}`)
	r.expect() // all are idle, so time stands still

	r.give("b", 0, record(1, 0, 1))
	r.expect()
	if late := r.job.Stats().LateRows; late != 1 {
		t.Errorf("%d late rows, want the one whose match was given up", late)
	}
}

func TestAnIdleJobCanFollowTheClock(t *testing.T) {
	r := newRig(t, 1)
	r.mustStart(streams(", idle_timeout = '0s', follow_clock = true") + unmatched)
	r.give("a", 0, record(1, 1, 0))
	r.expect(`{"v":1}`)
}
