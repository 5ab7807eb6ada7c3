package testnet

import (
	"net"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// DNS is a name server on loopback. Every name under .test is this machine, and no other exists.
type DNS struct {
	Address string

	mu sync.Mutex // guards the fields below
	// records holds the TXT records of each name.
	records map[string][]string
	failing bool
}

// NewDNS starts one, which ends with the test.
func NewDNS(t testing.TB) *DNS {
	socket := Must(new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0"))(t)
	d := &DNS{Address: socket.LocalAddr().String(), records: map[string][]string{}}
	var running sync.WaitGroup
	running.Go(func() {
		for packet := make([]byte, 4096); ; {
			size, from, err := socket.ReadFrom(packet)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(packet[:size]) == nil && len(query.Questions) == 1 {
				answer, _ := d.answer(query.ID, query.Questions[0]).Pack() // if not, the asker times out
				_, _ = socket.WriteTo(answer, from)
			}
		}
	})
	t.Cleanup(func() {
		_ = socket.Close()
		running.Wait()
	})
	return d
}

// SetTXT replaces a name's TXT records.
func (d *DNS) SetTXT(name string, records ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.records[name+"."] = records
}

// FailTXT makes every question for a TXT record fail, or work again.
func (d *DNS) FailTXT(failing bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failing = failing
}

func (d *DNS) answer(id uint16, q dnsmessage.Question) *dnsmessage.Message {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := &dnsmessage.Message{Header: dnsmessage.Header{ID: id, Response: true, Authoritative: true, RecursionAvailable: true}, Questions: []dnsmessage.Question{q}}
	add := func(body dnsmessage.ResourceBody) {
		m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: body})
	}
	switch name := strings.ToLower(q.Name.String()); {
	case !strings.HasSuffix(name, ".test."):
		m.RCode = dnsmessage.RCodeNameError
	case q.Type == dnsmessage.TypeA:
		add(&dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}})
	case q.Type == dnsmessage.TypeTXT && d.failing:
		m.RCode = dnsmessage.RCodeServerFailure
	case q.Type == dnsmessage.TypeTXT:
		for _, record := range d.records[name] {
			add(&dnsmessage.TXTResource{TXT: []string{record}})
		}
	}
	return m
}
