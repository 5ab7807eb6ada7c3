// Package limit bounds the work and the memory that a peer can cause.
package limit

const (
	// TreeDepth is the height of the largest ratchet tree.
	TreeDepth = 10

	// Members is the size of the largest group.
	Members = 1 << TreeDepth

	// VectorItems bounds every list. The longest that a group needs are a full
	// tree's nodes and a commit that replaces every member, both 2*Members.
	VectorItems = 4 * Members

	// LeafBytes bounds an encoded leaf node, and with it a credential, so that
	// the Welcome to a full group fits in MessageBytes.
	LeafBytes = 16 << 10

	// MessageBytes bounds an MLSMessage.
	MessageBytes = 32 << 20

	// PayloadBytes bounds what a caller puts in one message: a group ID, or
	// plaintext and authenticated data together.
	PayloadBytes = 8 << 20

	// GenerationJump is how many of a sender's keys one message may skip. Each
	// is derived before the message can be authenticated.
	GenerationJump = 1000

	// SkippedKeys is how many skipped keys are kept for one sender in one epoch.
	// The oldest go first.
	SkippedKeys = 256

	// PastEpochs is how many ended epochs stay readable. Their unused keys are
	// exposed by a compromise for that long.
	PastEpochs = 3
)
