package flow

import "sync"

// A Turnstile lets tasks through one at a time, in the order of their tickets.
// That makes what an operator does to its state the same for any number of
// workers. A task only ever waits for earlier ones, so none waits for ever.
type Turnstile struct {
	mu     sync.Mutex
	turned sync.Cond
	next   int64          // the ticket whose turn it is
	waived map[int64]bool // later tickets that will not come
}

// Enter waits for t's turn. Entering again before Leave does nothing.
func (g *Turnstile) Enter(t *Task) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.next < t.Ticket {
		g.turned.Wait()
	}
}

// Leave ends t's turn, or gives it up if t has not entered. Leaving again does
// nothing, but t must not enter again.
func (g *Turnstile) Leave(t *Task) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.Ticket > g.next {
		g.waived[t.Ticket] = true
	}
	if t.Ticket != g.next {
		return
	}
	for g.next++; g.waived[g.next]; g.next++ {
		delete(g.waived, g.next)
	}
	g.turned.Broadcast()
}

// A Line is the turnstiles that one sequence of tasks passes. Tickets count
// from 0 without gaps.
type Line struct {
	turnstiles []*Turnstile
}

// NewTurnstile adds a turnstile. Call it before the first task runs.
func (l *Line) NewTurnstile() *Turnstile {
	g := &Turnstile{waived: make(map[int64]bool)}
	g.turned.L = &g.mu
	l.turnstiles = append(l.turnstiles, g)
	return g
}

// Finish leaves every turnstile that t has not left, so that a task which stops
// early holds up no other.
func (l *Line) Finish(t *Task) {
	for _, g := range l.turnstiles {
		g.Leave(t)
	}
}
