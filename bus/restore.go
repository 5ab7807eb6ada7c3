package bus

// Restored applies a restore's mark. Any claim may have changed hands after the backup, so all of them end.
func (l *Ledger) Restored() {
	l.Claims, l.Queue, l.Policy = nil, nil, l.Policy.Sealed()
}
