package operator

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// counters is what the sequencer has done. It adds to them once for each transaction, and never for an item.
type counters struct {
	transactions, failures, calls, records, bytes, nanoseconds atomic.Int64
	// sizing lets scrapes share one query.
	sizing singleflight.Group
}

// count notes a transaction that has been stored.
func (c *counters) count(t *turn, calls int, took time.Duration) {
	var records, bytes int64
	for _, s := range t.spaces {
		for _, run := range s.saved {
			records, bytes = records+int64(run.log.Seq-run.after), bytes+int64(len(run.frame))
		}
	}
	c.transactions.Add(1)
	c.calls.Add(int64(calls))
	c.records.Add(records)
	c.bytes.Add(bytes)
	c.nanoseconds.Add(int64(took))
}

// exposition writes Prometheus's text format. No series has a label, so none can give away a name or an id.
// It is not a library's, because each would add its start-up work to every command of both binaries.
type exposition struct{ io.Writer }

func (e exposition) write(kind, name, help string, value float64) {
	_, _ = fmt.Fprintf(e, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n%[1]s %[4]s\n", "airdress_"+name, help, kind, strconv.FormatFloat(value, 'f', -1, 64))
}

func (e exposition) gauge(name, help string, value int64) {
	e.write("gauge", name, help, float64(value))
}

func (e exposition) counter(name, help string, value *atomic.Int64) {
	e.write("counter", name, help, float64(value.Load()))
}

func (o *Operator) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	e, c := exposition{w}, &o.counters
	e.gauge("connections", "Open WebSockets.", o.connections.Load())
	e.gauge("connections_limit", "The most WebSockets that may be open.", int64(o.limits.Connections))
	e.gauge("queued_calls", "Calls that wait for a transaction.", int64(len(o.jobs)))
	e.counter("calls_total", "Calls answered, refusals included.", &c.calls)
	e.counter("records_total", "Records stored.", &c.records)
	e.counter("record_bytes_total", "Bytes of the records stored.", &c.bytes)
	e.counter("transactions_total", "Transactions that succeeded.", &c.transactions)
	e.write("counter", "transaction_seconds_total", "Time spent in them.", time.Duration(c.nanoseconds.Load()).Seconds())
	e.counter("transaction_failures_total", "Transactions that failed.", &c.failures)

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	e.gauge("memory_bytes", "Memory that the Go runtime holds.", int64(memory.Sys-memory.HeapReleased))
	e.gauge("goroutines", "Goroutines.", int64(runtime.NumGoroutine()))

	// The rest is wanted most when the database hangs, so a scrape does not wait long for it.
	select {
	case size := <-c.sizing.DoChan("", func() (any, error) { return o.store.Size() }):
		if size.Err == nil {
			e.gauge("database_bytes", "The size of the database.", size.Val.(int64))
		}
	case <-time.After(readyTimeout):
	}
	if o.certificates != nil {
		if end, _ := expiry(o.certificates); !end.IsZero() {
			e.gauge("certificate_expiry_timestamp_seconds", "When the certificate expires.", end.Unix())
		}
	}
}
