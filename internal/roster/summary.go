package roster

import (
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

// Summary is a device as lists show it.
type Summary struct {
	ID        protocol.ID `json:"device_id"`
	Label     string      `json:"label"`
	Role      Role        `json:"role"`
	Harness   string      `json:"harness"`
	Standing  Standing    `json:"standing"`
	ExpiresAt time.Time   `json:"expires_at,omitzero"`
	// Online is the operator's word.
	Online bool `json:"online"`
}

// Summaries returns every device that was ever admitted, oldest first.
func (r *Roster) Summaries(now protocol.Time, online map[protocol.ID]uint64) []Summary {
	all := []Summary{}
	for _, device := range r.Devices() {
		summary := r.Summary(device, now)
		_, summary.Online = online[device.ID]
		all = append(all, summary)
	}
	return all
}

// Summary describes one device.
func (r *Roster) Summary(device *Device, now protocol.Time) Summary {
	summary := Summary{ID: device.ID, Label: device.Label, Role: device.Role, Harness: device.Harness, Standing: r.Standing(device.ID, now)}
	if device.Expires() != 0 && summary.Standing != Revoked {
		summary.ExpiresAt = device.Expires().UTC()
	}
	return summary
}
