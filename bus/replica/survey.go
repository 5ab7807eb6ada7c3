package replica

import "github.com/airdress/airdress/bus"

// These are for the owner, who looks over the whole bus.

// HeldTopics returns the names of the topics that hold records, in order, without asking the operator.
func (r *Replica) HeldTopics() []string { return r.topicNames() }

// AllClaims returns the live claims of all topics.
func (r *Replica) AllClaims(w Writer) ([]bus.Claim, error) {
	return r.everywhere(w, func(string) func(*bus.Lease) bool { return func(*bus.Lease) bool { return true } })
}

// Between visits a topic's items after one position and up to another.
func (r *Replica) Between(reader, topic string, after, through uint64, each bus.Visitor) error {
	_, err := r.scan(reader, topic, after, through, each)
	return err
}
