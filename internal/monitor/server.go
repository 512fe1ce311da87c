// Package monitor shows running pipelines to other programs, over HTTP: their
// metrics for Prometheus, and whether they are alive and ready.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/engine"
)

// A client that is slow, or says nothing, cannot hold a connection for ever.
const (
	readTimeout    = 5 * time.Second
	writeTimeout   = 10 * time.Second
	idleTimeout    = 2 * time.Minute // longer than the usual time between scrapes
	closeTimeout   = time.Second
	maxHeaderBytes = 16 << 10
)

// Address returns the address to listen on for PORT, :PORT or HOST:PORT. A bare
// port is on loopback, so that nothing is open to the network unless it is asked for.
func Address(text string) (address string, ok bool) {
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	_, port, splitErr := net.SplitHostPort(text)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return text, splitErr == nil && portErr == nil
}

// Options say what a server shows.
type Options struct {
	Pipelines func() []engine.Status // is called for each request, from any goroutine
	Version   string
	Log       *slog.Logger
}

// A Server answers /metrics, /healthz and /readyz.
type Server struct {
	http    *http.Server
	address net.Addr
	done    chan struct{}
}

// Listen starts a server on an address from Address. Close must follow.
func Listen(address string, o Options) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err // the rest only repeats the address
		}
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	s := &Server{address: listener.Addr(), done: make(chan struct{}), http: &http.Server{
		Handler:        handler(o),
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
	}}
	go func() {
		defer close(s.done)
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.Log.Error("metrics and probes are no longer served", "error", err)
		}
	}()
	return s, nil
}

// Address returns where the server listens, with the port that was chosen for 0.
func (s *Server) Address() string { return s.address.String() }

// Close gives the requests under way a moment to end, and stops the server.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	<-s.done
}

func handler(o Options) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(newRegistry(o), promhttp.HandlerOpts{
		ErrorLog:      slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
		ErrorHandling: promhttp.ContinueOnError,
	}))
	// A pipeline that fails for good ends the process, so to answer is to be alive.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		pipelines := o.Pipelines()
		status, text := http.StatusOK, "ready\n"
		if !isReady(pipelines) {
			status, text = http.StatusServiceUnavailable, "not ready\n"
		}
		for _, p := range pipelines {
			text += fmt.Sprintf("%s: %s\n", diag.Printable(p.Name), p.Phase)
		}
		answer(w, status, text)
	})
	return mux
}

func answer(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
}

// isReady reports whether every pipeline is running or standing by. One that has
// come to the end of its input does not count against those that go on.
func isReady(pipelines []engine.Status) bool {
	ready := len(pipelines) == 0
	for _, p := range pipelines {
		switch p.Phase {
		case engine.Running, engine.Standby:
			ready = true
		case engine.Stopped:
		default:
			return false
		}
	}
	return ready
}
