package member

import (
	"fmt"
	"slices"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Alert tells the owner of something that failed verification, or needs a look.
type Alert struct {
	At      protocol.Time `cbor:"1,keyasint"`
	Message string        `cbor:"2,keyasint"`
	// Refusal marks an alert that the log also holds. These make room first, so that a flood of bad items hides no other.
	Refusal bool `cbor:"3,keyasint,omitempty"`
	// Restore marks the news of one, which is no failure if the owner made it.
	Restore bool `cbor:"4,keyasint,omitempty"`
}

const maxAlerts = 20

// Namer is a View that knows what people call its logs.
type Namer interface {
	// Name returns words such as "topic plans", or none. It runs like Apply.
	Name(log protocol.LogID) string
}

// nameOf returns what a person calls a log, or else its id. It needs m.mu.
func (m *Member) nameOf(log protocol.LogID) string {
	switch g := m.groups[log]; {
	case log == protocol.RosterLog:
		return "the roster"
	case log == protocol.BusGroupLog:
		return "the bus's group"
	case g != nil && g.Title != "":
		return fmt.Sprintf("conversation %q", g.Title)
	case log.Kind() == protocol.ConversationKind:
		return "conversation " + log.String()
	}
	if view, ok := m.views[log.Kind()].(Namer); ok && view.Name(log) != "" {
		return view.Name(log)
	}
	return "the topic with id " + log.String()
}

// report raises the alerts that an entry calls for, once its view has seen it. It needs m.mu.
func (m *Member) report(b *vault.Batch, log protocol.LogID, e *Entry) {
	for _, doubt := range e.doubts {
		m.alert(b, fmt.Sprintf("in %s, %s", m.nameOf(log), doubt))
	}
	if e.Problem == "" {
		return
	}
	by := ""
	if e.author != (protocol.ID{}) {
		by = fmt.Sprintf(", written by %q,", m.Roster().Label(e.author))
	}
	m.keep(b, Alert{Message: fmt.Sprintf("item %d of %s%s was refused: %s", e.Seq, m.nameOf(log), by, e.Problem), Refusal: true})
}

// Alerts returns the newest alerts, oldest first.
func (m *Member) Alerts() []Alert {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.alerts)
}

// Raise adds an alert.
func (m *Member) Raise(message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.raise(message)
}

// raise needs m.mu.
func (m *Member) raise(message string) {
	b := m.config.Vault.Batch()
	m.alert(b, message)
	_ = m.save(b) // a failure stops the member
}

// alert needs m.mu.
func (m *Member) alert(b *vault.Batch, message string) { m.keep(b, Alert{Message: message}) }

// keep needs m.mu. It says each thing once.
func (m *Member) keep(b *vault.Batch, alert Alert) {
	if slices.ContainsFunc(m.alerts, func(a Alert) bool { return a.Message == alert.Message }) {
		return
	}
	m.config.Log.Warn("alert", "what", alert.Message)
	if len(m.alerts) >= maxAlerts {
		oldest := max(0, slices.IndexFunc(m.alerts, func(a Alert) bool { return a.Refusal }))
		m.alerts = slices.Delete(m.alerts, oldest, oldest+1)
	}
	alert.At = m.Now()
	m.alerts = append(m.alerts, alert)
	b.Put(vault.Alerts.Key(nil), m.alerts)
	m.announce()
}
