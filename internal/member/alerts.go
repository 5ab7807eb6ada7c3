package member

import (
	"slices"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Alert tells the owner of something that failed verification, or needs a look.
type Alert struct {
	At      protocol.Time `cbor:"1,keyasint"`
	Message string        `cbor:"2,keyasint"`
}

const maxAlerts = 20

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

// alert needs m.mu. It says each thing once.
func (m *Member) alert(b *vault.Batch, message string) {
	if slices.ContainsFunc(m.alerts, func(a Alert) bool { return a.Message == message }) {
		return
	}
	m.config.Log.Warn("alert", "what", message)
	m.alerts = append(m.alerts[max(0, len(m.alerts)+1-maxAlerts):], Alert{At: m.Now(), Message: message})
	b.Put(vault.Alerts.Key(nil), m.alerts)
	m.announce()
}
