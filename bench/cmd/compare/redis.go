package main

import (
	"context"
	"net"
	"os/exec"

	"github.com/redis/rueidis"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

// redisServer is its address. It only posts, to a stream.
type redisServer string

const redisField = "body"

func startRedis(ctx context.Context, r *rig.Rig, program string) (server, error) {
	if _, err := exec.LookPath(program); err != nil {
		return nil, rig.ErrAbsent
	}
	addresses, err := rig.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(addresses[0])
	if err != nil {
		return nil, err
	}
	return redisServer(addresses[0]), r.Serve(ctx, addresses[0], program,
		"--bind", host, "--port", port, "--dir", r.Home, "--appendonly", "yes", "--appendfsync", "always")
}

// dial returns a client of one connection, on which concurrent commands are pipelined.
func (s redisServer) dial(ctx context.Context) (rueidis.Client, error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{string(s)}, ForceSingleClient: true, PipelineMultiplex: -1, DisableCache: true, DisableRetry: true,
	})
	if err == nil {
		context.AfterFunc(ctx, client.Close)
	}
	return client, err
}

func (s redisServer) follow(ctx context.Context, _ work, log string, ledger *load.Ledger) error {
	client, err := s.dial(ctx)
	if err != nil {
		return err
	}
	go func() {
		for last := "0"; ; {
			streams, err := client.Do(ctx, client.B().Xread().Block(0).Streams().Key(log).Id(last).Build()).AsXRead()
			if err != nil {
				ledger.Fail(err)
				return
			}
			for _, entry := range streams[log] {
				ledger.Arrived([]byte(entry.FieldValues[redisField]))
				last = entry.ID
			}
		}
	}()
	return nil
}

func (s redisServer) connect(ctx context.Context, _ work, log, _ string) (connection, error) {
	client, err := s.dial(ctx)
	return shared(func(ctx context.Context, body []byte) error {
		add := client.B().Xadd().Key(log).Id("*").FieldValue().FieldValue(redisField, rueidis.BinaryString(body))
		// A context that can end would cost a lone writer the client's faster, synchronous path. Close ends the call.
		return client.Do(context.WithoutCancel(ctx), add.Build()).Error()
	}), err
}
