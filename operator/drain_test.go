package operator_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

func probe(t *testing.T, n *Net, path string) (status int, body string) {
	answer := httptest.NewRecorder()
	n.Operator.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Code, strings.TrimSpace(string(Must(io.ReadAll(answer.Body))(t)))
}

func TestADrainAnswersWhatIsInHand(t *testing.T) {
	t.Parallel()
	n := New(t)
	n.OnlyFirstReplica()
	machine := n.SignedIn("laptop")
	busy, idle := machine.SignIn(), machine.SignIn()
	n.Phone.Close()

	// The disk holds the next transaction up.
	var armed sync.Once
	inHand, release := make(chan struct{}), make(chan struct{})
	Check(t, n.Operator.FailTransactions(n.Ctx(), false, func() bool {
		armed.Do(func() {
			close(inHand)
			<-release
		})
		return false
	}))
	answer := make(chan error, 1)
	go func() { answer <- Failure(link.Call(n.Ctx(), busy.Conn, protocol.OpSync, protocol.None{})) }()
	<-inHand

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		n.Operator.Drain(0)
	}()
	<-idle.Done()
	status, body := probe(t, n, "/readyz")
	Equal(t, status, http.StatusServiceUnavailable)
	Equal(t, body, "the operator is stopping")
	Refused(t, Failure(link.OpenSignIn(n.Ctx(), machine.Profile.Endpoint, machine.Profile.Pass)), fault.Unreachable)
	select {
	case <-stopped:
		t.Error("the drain ended with a call in hand")
	default:
	}

	close(release)
	<-stopped
	n.StopOperator()
	Check(t, <-answer)
}

func TestAnOperatorWhoseDatabaseFailsIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	n := New(t)
	status, _ := probe(t, n, "/readyz")
	Equal(t, status, http.StatusOK)

	Check(t, n.Operator.FailTransactions(n.Ctx(), false, func() bool { return true }))
	status, body := probe(t, n, "/readyz")
	Equal(t, status, http.StatusServiceUnavailable)
	Equal(t, body, "the database does not answer")
	status, _ = probe(t, n, "/healthz")
	Equal(t, status, http.StatusOK)
}
