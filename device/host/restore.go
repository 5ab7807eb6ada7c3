package host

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
