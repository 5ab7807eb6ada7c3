package replica

import "sync"

// board is the team's board, as this device last worked it out.
type board struct {
	stirring sync.Mutex // guards stirred
	stirred  chan struct{}
}

func (b *board) stir() {
	b.stirring.Lock()
	defer b.stirring.Unlock()
	if b.stirred != nil {
		close(b.stirred)
		b.stirred = nil
	}
}

// TeamChanged returns a channel that is closed when the board next changes, or a direct message comes.
func (r *Replica) TeamChanged() <-chan struct{} {
	b := &r.board
	b.stirring.Lock()
	defer b.stirring.Unlock()
	if b.stirred == nil {
		b.stirred = make(chan struct{})
	}
	return b.stirred
}
