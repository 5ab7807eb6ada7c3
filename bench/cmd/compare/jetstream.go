package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

// natsServer is its address. It only posts.
type natsServer string

func startJetStream(ctx context.Context, r *rig.Rig, program string, fsync bool) (server, error) {
	addresses, err := rig.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	config := fmt.Sprintf("listen: %q\njetstream {\nstore_dir: %q\n", addresses[0], r.Home)
	if fsync {
		config += "sync_interval: always\n"
	}
	path := filepath.Join(r.Home, "nats.conf")
	if err := os.WriteFile(path, []byte(config+"}\n"), 0o600); err != nil {
		return nil, err
	}
	return natsServer(addresses[0]), r.Serve(ctx, addresses[0], program, "--config", path)
}

func (s natsServer) dial(ctx context.Context) (jetstream.JetStream, error) {
	conn, err := nats.Connect(string(s), nats.NoReconnect())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	return jetstream.New(conn)
}

// follow uses an ordered consumer, which sends no acknowledgements and keeps nothing on disk.
func (s natsServer) follow(ctx context.Context, _ work, log string, ledger *load.Ledger) error {
	js, err := s.dial(ctx)
	if err != nil {
		return err
	}
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: log, Subjects: []string{log}, Storage: jetstream.FileStorage})
	if err != nil {
		return err
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	consuming, err := consumer.Consume(func(m jetstream.Msg) { ledger.Arrived(m.Data()) })
	if err == nil {
		context.AfterFunc(ctx, consuming.Stop)
	}
	return err
}

func (s natsServer) connect(ctx context.Context, _ work, log, _ string) (connection, error) {
	js, err := s.dial(ctx)
	return shared(func(ctx context.Context, body []byte) error {
		_, err := js.Publish(ctx, log, body)
		return err
	}), err
}

// shared is a connection whose writers have no state of their own.
func shared(write load.Write) connection {
	return func(string) (load.Write, error) { return write, nil }
}
