package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

// etcdServer is its URL. A log is the keys under a prefix.
type etcdServer string

func startEtcd(ctx context.Context, r *rig.Rig, program string) (server, error) {
	addresses, err := rig.FreeAddresses(2)
	if err != nil {
		return nil, err
	}
	clients, peers := "http://"+addresses[0], "http://"+addresses[1]
	return etcdServer(clients), r.Serve(ctx, addresses[0], program,
		"--data-dir", filepath.Join(r.Home, "etcd"), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
}

func (s etcdServer) dial(ctx context.Context) (*clientv3.Client, error) {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{string(s)}, Logger: zap.NewNop()})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = client.Close() })
	}
	return client, err
}

func (s etcdServer) follow(ctx context.Context, w work, log string, ledger *load.Ledger) error {
	client, err := s.dial(ctx)
	if err != nil {
		return err
	}
	watch := client.Watch(ctx, log+"/", clientv3.WithPrefix(), clientv3.WithCreatedNotify())
	if first := <-watch; !first.Created {
		return errors.Join(errors.New("etcd did not start the watch"), first.Err())
	}
	go func() {
		for batch := range watch {
			if err := batch.Err(); err != nil {
				ledger.Fail(err)
			}
			for _, event := range batch.Events {
				if w == posting {
					ledger.Arrived(event.Kv.Value)
				} else {
					ledger.ArrivedAt(uint64(event.Kv.ModRevision))
				}
			}
		}
	}()
	return nil
}

func (s etcdServer) connect(ctx context.Context, w work, log, _ string) (connection, error) {
	client, err := s.dial(ctx)
	return func(name string) (load.Write, error) {
		key := &etcdKey{client: client, name: log + "/" + name}
		switch w {
		case setting:
			return key.set, nil
		case claiming:
			// One lease serves all of a writer's claims, as in etcd's own concurrency package.
			lease, err := client.Grant(ctx, rig.ClaimSeconds)
			if err != nil {
				return nil, err
			}
			key.lease = lease.ID
			return key.claimOrRelease, nil
		}
		return key.put, nil
	}, err
}

type etcdKey struct {
	client *clientv3.Client
	name   string
	lease  clientv3.LeaseID
	// revision is that of the key's last write, or 0 while it does not exist.
	revision int64
}

func (k *etcdKey) put(ctx context.Context, body []byte) error {
	_, err := k.client.Put(ctx, k.name, string(body))
	return err
}

func (k *etcdKey) set(ctx context.Context, body []byte) error {
	return k.ifUnchanged(ctx, clientv3.OpPut(k.name, string(body)))
}

func (k *etcdKey) claimOrRelease(ctx context.Context, _ []byte) error {
	if k.revision == 0 {
		return k.ifUnchanged(ctx, clientv3.OpPut(k.name, "held", clientv3.WithLease(k.lease)))
	}
	return k.ifUnchanged(ctx, clientv3.OpDelete(k.name))
}

func (k *etcdKey) ifUnchanged(ctx context.Context, op clientv3.Op) error {
	done, err := k.client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(k.name), "=", k.revision)).Then(op).Commit()
	if err != nil {
		return err
	}
	if !done.Succeeded {
		return fmt.Errorf("etcd's key %s was not at revision %d", k.name, k.revision)
	}
	if k.revision = done.Header.Revision; op.IsDelete() {
		k.revision = 0
	}
	return nil
}
