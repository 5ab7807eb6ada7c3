package host

import "slices"

// followRestores tells editors at once of the claims that a restore of the operator has ended.
func (h *Host) followRestores() {
	for {
		changed, incarnation := h.device.Changed(), h.device.Incarnation()
		h.mu.Lock()
		for _, k := range h.keepers {
			if k.held.Token < incarnation {
				h.drop(k, true)
			}
		}
		h.mu.Unlock()
		select {
		case <-changed:
		case <-h.life.Done():
			return
		}
	}
}

// newsOfRestore returns the alert of a restore that this host has met, unless the session's name has had it.
func (s *session) newsOfRestore() string {
	h := s.host
	incarnation := h.device.Incarnation()
	if incarnation == h.startedIn {
		return ""
	}
	h.mu.Lock()
	a := h.attentionOf(s.name())
	told := a.restore >= incarnation
	a.restore = max(a.restore, incarnation)
	h.mu.Unlock()
	if told {
		return ""
	}
	for _, alert := range slices.Backward(h.device.Alerts()) {
		if alert.Restore {
			return alert.Message
		}
	}
	return ""
}
