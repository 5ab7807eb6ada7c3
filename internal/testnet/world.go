package testnet

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// World is an internet on loopback, for operators that reach each other by name. All in it ask only its DNS server.
type World struct {
	T   testing.TB
	DNS *DNS
	// CA is the certificate of a.test and b.test, as PEM.
	CA string

	certificate tls.Certificate
}

// NewWorld returns one without operators.
func NewWorld(t testing.TB) *World {
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{DNSNames: []string{"a.test", "b.test"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	der := Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)
	return &World{
		T: t, DNS: NewDNS(t), CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		certificate: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key},
	}
}

// Site is one person's operator in a World, behind a proxy that does TLS.
type Site struct {
	*Net
	// Domain is what its handles end in.
	Domain string

	world     *World
	intercept atomic.Pointer[Interceptor]
}

// Interceptor stands between the world and a site's operator, which honest reaches.
type Interceptor func(w http.ResponseWriter, r *http.Request, honest http.Handler)

// Site puts an operator into the world as a.test or b.test. Its own devices go on reaching it through its Relay.
func (w *World) Site(n *Net, name string) *Site {
	t, s := w.T, &Site{Net: n, world: w}
	proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(n.Relay.URL))(t))
	proxy.ErrorLog, proxy.Transport = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug), &http.Transport{DisableKeepAlives: true}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if intercept := s.intercept.Load(); intercept != nil && *intercept != nil {
			(*intercept)(out, r, proxy)
		} else {
			proxy.ServeHTTP(out, r)
		}
	}))
	front.TLS, front.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{w.certificate}, MinVersion: tls.VersionTLS13}, proxy.ErrorLog
	front.StartTLS()
	t.Cleanup(front.Close)
	_, port, _ := net.SplitHostPort(front.Listener.Addr().String())
	s.Domain = name + ":" + port

	n.StopOperator()
	n.PublicURL, n.Outbound.Guard, n.Outbound.Roots = "https://"+s.Domain, Must(outbound.ParseGuard("127.0.0.1"))(t), Must(outbound.RootsWith(w.CA))(t)
	n.Outbound.Guard.DNS = Must(outbound.ParseDNS(w.DNS.Address))(t)
	n.StartOperator()
	return s
}

// Intercept sets what stands before the operator from now on. nil is nothing.
func (s *Site) Intercept(intercept Interceptor) { s.intercept.Store(&intercept) }

// Agent is an approved machine in a World, with one editor.
type Agent struct {
	*Machine
	*Session
	Site   *Site
	DID    contact.DID
	Handle contact.Handle
}

// Unlisted returns an agent that has no handle.
func (s *Site) Unlisted(name string) *Agent {
	s.T.Helper()
	m := s.Device(name)
	a := &Agent{Machine: m, Session: m.Editor("main"), Site: s}
	Must(Call(a.Session, ipc.ContactsNetwork, Args{"allow": "127.0.0.1", "dns": s.world.DNS.Address, "ca": s.world.CA}))(s.T)
	a.DID = Must(Call(a.Session, ipc.ContactsProfile, nil))(s.T).DID
	return a
}

// Agent returns an agent whose nick is its machine's name.
func (s *Site) Agent(nick string) *Agent {
	s.T.Helper()
	a := s.Unlisted(nick)
	a.Claim(nick)
	return a
}

// Claim gives the agent a handle.
func (a *Agent) Claim(nick string) {
	t := a.Site.T
	t.Helper()
	a.Site.Approve(Must(Call(a.Session, ipc.ContactsHandle, Args{"nick": nick}))(t).Code)
	a.Handle = Must(Call(a.Session, ipc.ContactsProfile, nil))(t).Handle
	Equal(t, a.Handle.Nick(), strings.ToLower(nick))
}

// Approve approves a request on the phone.
func (s *Site) Approve(code protocol.Code) {
	s.T.Helper()
	Must(s.Phone.Approve(s.Ctx(), code))(s.T)
}

// Asked waits until the agent's phone is asked about another, and returns that request.
func (a *Agent) Asked(about contact.DID, purpose contact.Purpose) (found phone.Request) {
	s := a.Site
	s.T.Helper()
	Eventually(s.T, "a request to "+string(purpose), func() bool {
		for _, found = range Must(s.Phone.OpenRequests(s.Ctx()))(s.T) {
			if ask := found.Contact; ask != nil && ask.Peer.DID == about && ask.Purpose == purpose && found.DeviceID == protocol.ID(a.DID) {
				return true
			}
		}
		return false
	})
	return found
}

// Knock adds an agent by a handle or a link, and has the agent's own phone approve.
func (a *Agent) Knock(who string) {
	a.Site.T.Helper()
	a.Site.Approve(Must(Call(a.Session, ipc.ContactsAdd, Args{"who": who}))(a.Site.T).Code)
}

// Befriend makes two agents contacts, with one tap on each phone.
func (a *Agent) Befriend(other *Agent) {
	a.Site.T.Helper()
	a.Knock(string(other.Handle))
	other.Site.Approve(other.Asked(a.DID, contact.ToAccept).Code)
	a.Await(other, contact.Active)
	other.Await(a, contact.Active)
}

// Card returns what the agent's list says of another, which is zero for a stranger.
func (a *Agent) Card(other *Agent) contact.Card {
	a.Site.T.Helper()
	card, _ := contact.Find(Must(Call(a.Session, ipc.ContactsList, nil))(a.Site.T).Contacts, other.DID.String())
	return card
}

// Await waits until the agent's list has another in some state.
func (a *Agent) Await(other *Agent, state contact.State) (card contact.Card) {
	a.Site.T.Helper()
	Eventually(a.Site.T, a.Name+" to have "+other.Name+" as "+string(state), func() bool {
		card = a.Card(other)
		return card.State == state
	})
	return card
}

// Tell sends messages to a contact.
func (a *Agent) Tell(other *Agent, texts ...string) {
	a.Site.T.Helper()
	conversation := a.Card(other).Conversation
	for _, text := range texts {
		Must(a.Send(conversation, text))(a.Site.T)
	}
}

// Hears waits until the conversation with a contact has so many messages, and ends the test unless they are these.
func (a *Agent) Hears(other *Agent, texts ...string) {
	t, conversation := a.Site.T, a.Card(other).Conversation
	t.Helper()
	Eventually(t, a.Name+" to hear "+other.Name, func() bool { return len(a.Transcript(conversation)) >= len(texts) })
	Same(t, a.Transcript(conversation), texts...)
}
