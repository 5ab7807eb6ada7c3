package client

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func tailCommand() *cli.Command {
	return shell.Command("tail", "print the new items of some topics, or of all, until stopped", []string{"[TOPIC...]"}, []cli.Flag{
		&cli.GenericFlag{Name: "topic", Value: &list{}, Usage: "a `TOPIC` to follow"},
		&cli.Uint64Flag{Name: "after-seq", DefaultText: "the newest", Usage: "start after this `POSITION`; 0 prints the history first"},
	}, tail)
}

// tailer reads each topic from a cursor. A push only says when to, so nothing is missed or printed twice.
type tailer struct {
	run     *shell.Run
	client  *tools.Client
	topics  []string
	cursors map[string]uint64
}

func tail(r *shell.Run) error {
	config, err := commandSession(r)
	if err != nil {
		return err
	}
	t := &tailer{run: r, cursors: map[string]uint64{}}
	if t.topics, err = bus.ParseTopics(slices.Concat(r.Args().Slice(), listOf(r, "topic"), config.Hello.Topics)...); err != nil {
		return err
	}
	due := make(chan struct{}, 1)
	config.OnConnect = func() {
		select {
		case due <- struct{}{}:
		default:
		}
	}
	config.Hello.PushChanges, config.OnPush = true, func(string, json.RawMessage) { config.OnConnect() }
	t.client = tools.NewClient(config)
	defer t.client.Close()
	if err := t.start(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(r.Ctx())
	var staying sync.WaitGroup
	defer staying.Wait()
	defer stop()
	staying.Go(func() { t.client.Stay(ctx) })
	for {
		select {
		case <-due:
		case <-ctx.Done():
			return nil
		}
		if err := t.catchUp(); fault.Is(err, fault.Unreachable) {
			config.OnConnect() // each try has waited for the host or the operator
		} else if err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// heads returns the last position of each topic that is followed.
func (t *tailer) heads() (map[string]uint64, error) {
	heads := map[string]uint64{}
	for cursor := ""; ; {
		page, err := tools.Run(t.run.Ctx(), t.client, ipc.BusTopics, map[string]any{"cursor": cursor})
		for _, topic := range page.Topics {
			if len(t.topics) == 0 || slices.Contains(t.topics, topic.Name) {
				heads[topic.Name] = topic.LastSeq
			}
		}
		if cursor = page.NextCursor; err != nil || cursor == "" {
			return heads, err
		}
	}
}

func (t *tailer) start() (err error) {
	r := t.run
	// Only a device is told of new items, and only a device may list sessions.
	if _, err := tools.Run(r.Ctx(), t.client, ipc.BusSessions, nil); err != nil {
		return err
	}
	if t.cursors, err = t.heads(); err != nil {
		return err
	}
	for topic := range t.cursors {
		if r.IsSet("after-seq") {
			t.cursors[topic] = r.Uint64("after-seq")
		}
	}
	if !r.JSON {
		r.Note("Waiting for items.")
		return nil
	}
	return r.Event("ready", nil, "")
}

func (t *tailer) catchUp() error {
	heads, err := t.heads()
	for topic, head := range heads {
		for more := t.cursors[topic] < head; more && err == nil; {
			var page ipc.Items
			page, err = tools.Run(t.run.Ctx(), t.client, ipc.BusRead, map[string]any{"topic": topic, "after_seq": t.cursors[topic], "limit": paging.MaxLimit})
			if err == nil {
				t.cursors[topic], more, err = page.NextAfterSeq, page.More, t.print(page.Page)
			}
		}
	}
	return err
}

func (t *tailer) print(page bus.Page) error {
	for _, refusal := range page.Unverified {
		event := struct {
			Event string `json:"event"`
			bus.Refusal
		}{"unverified", refusal}
		if err := t.run.Print(event, "%s", refusalText(refusal)); err != nil {
			return err
		}
	}
	for i := range page.Items {
		event := struct {
			Event string `json:"event"`
			*bus.Item
		}{"item", &page.Items[i]}
		if err := t.run.Print(event, "%s", itemText(event.Item)); err != nil {
			return err
		}
	}
	return nil
}
