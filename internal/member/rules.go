package member

// Screen returns the secret check's refusal of a write, if the owner has the check on.
func (m *Member) Screen(refusal error) error { return refusal }
