package testnet

import (
	"cmp"

	"github.com/airdress/airdress/operator"
	"github.com/airdress/airdress/operator/store"
	"github.com/airdress/airdress/operator/store/postgres"
)

// Replica is one running operator.
type Replica struct {
	*operator.Operator
	// Address reaches it past the relay.
	Address string
}

// StartOperator serves the data behind the relay. PostgreSQL gets two replicas, which take turns
// at new connections, unless the test has set limits, which are each replica's own.
func (n *Net) StartOperator() {
	n.T.Helper()
	n.Replicas = []Replica{n.startReplica()}
	addresses := []string{n.Replicas[0].Address}
	if n.Database != "" && n.Limits == (operator.Limits{}) {
		n.Replicas = append(n.Replicas, n.startReplica())
		addresses = append(addresses, n.Replicas[1].Address)
	}
	n.Operator = n.Replicas[0].Operator
	n.Relay.Point(addresses...)
}

func (n *Net) startReplica() Replica {
	n.T.Helper()
	config := operator.Config{DataDir: n.DataDir, Log: n.Log("operator"), Now: n.Now, Limits: n.Limits, Outbound: n.Outbound, AIRC: n.AIRC}
	if n.Database != "" {
		config.Database = n.OpenStore()
	}
	listener := Must(operator.Listen(n.Ctx(), operator.Address{Listen: "127.0.0.1:0", PublicURL: cmp.Or(n.PublicURL, n.Relay.URL)}))(n.T)
	o := Must(operator.Open(n.Ctx(), config))(n.T)
	Check(n.T, o.Serve(listener))
	return Replica{Operator: o, Address: listener.Addr().String()}
}

// StopOperator stops it, if it runs.
func (n *Net) StopOperator() {
	if n.Operator != nil {
		n.Relay.Point()
		for _, replica := range n.Replicas {
			Check(n.T, replica.Close())
		}
		n.Operator, n.Replicas = nil, nil
	}
}

// OnlyFirstReplica sends every connection to Operator, for a test that does something to that one.
func (n *Net) OnlyFirstReplica() {
	if len(n.Replicas) > 1 {
		n.Relay.Point(n.Replicas[0].Address)
	}
}

// OpenStore opens the operator's database, as another process would. The caller closes it.
func (n *Net) OpenStore() *store.Store {
	n.T.Helper()
	if n.Database != "" {
		return Must(postgres.Open(n.Ctx(), n.Database))(n.T)
	}
	return Must(store.Open(n.Ctx(), n.DataDir))(n.T)
}

// DataFlags tell `airdress operator` where the data is.
func (n *Net) DataFlags() []string {
	if n.Database != "" {
		return []string{"--database", n.Database}
	}
	return []string{"--data-dir", n.DataDir}
}

// Via restarts a machine's host, which from then on dials one replica.
func (m *Machine) Via(replica Replica) *Machine {
	m.Net.T.Helper()
	m.Folder.Override.URL = "http://" + replica.Address
	m.Restart()
	return m
}
