package member

import "github.com/airdress/airdress/internal/protocol"

// Trouble returns why the member is not connected, if it knows, and how many records it has taken in while catching up.
func (m *Member) Trouble() (records int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.behind, m.lineErr
}

// LastActive returns the time of a device's last item in the logs that the member holds, or zero if that is gone.
func (m *Member) LastActive(device protocol.ID) protocol.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	var last protocol.Mark
	var in protocol.LogID
	for log, c := range m.chains {
		// A device has one counter for all its logs.
		if mark := c.Writers[device]; mark.Counter > last.Counter {
			last, in = mark, log
		}
	}
	if t, held := m.traceAt(in, last.Seq); held {
		return t.at
	}
	return 0
}
