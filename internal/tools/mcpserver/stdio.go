package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// ServeEditor serves one editor until its input ends. Its session is connected, and pushed to, all the while.
func ServeEditor(ctx context.Context, transport mcp.Transport, config Config, session tools.Config) error {
	ctx, stop := context.WithCancel(ctx)
	editor := &channel{Transport: transport, life: ctx, open: make(chan struct{})}
	session.OnPush = editor.push
	client := tools.NewClient(session)
	var staying sync.WaitGroup
	defer func() {
		stop()
		staying.Wait()
		client.Close()
	}()
	staying.Go(func() { client.Stay(ctx) })

	call := func(ctx context.Context, request *mcp.CallToolRequest, tool *tools.Tool, arguments tools.Arguments) (json.RawMessage, error) {
		editor.initialized() // so that no answer waits behind a push
		if thread, named := request.Params.Meta["threadId"].(string); named && config.OnThread != nil {
			if err := config.OnThread(thread); err != nil {
				session.Log.Warn("hooks may not find this session", "error", err)
			}
		}
		return client.Call(ctx, tool, arguments)
	}
	server := newServer(config, call, mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Experimental: map[string]any{"claude/channel": map[string]any{}},
		},
		InitializedHandler: func(context.Context, *mcp.InitializedRequest) { editor.initialized() },
	})
	if err := server.Run(ctx, editor); err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		session.Log.Debug("the editor's input ended", "error", err)
	}
	return nil
}

// channel is a transport on which notifications of our own can be sent, which the SDK has no call for.
type channel struct {
	mcp.Transport
	life context.Context
	// conn is set before open is closed.
	conn    mcp.Connection
	open    chan struct{}
	opening sync.Once
}

// Connect implements mcp.Transport.
func (c *channel) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	c.conn, err = c.Transport.Connect(ctx)
	return c.conn, err
}

func (c *channel) initialized() { c.opening.Do(func() { close(c.open) }) }

// channelPush is the parameters of notifications/claude/channel.
type channelPush struct {
	Content string            `json:"content"`
	Meta    map[string]string `json:"meta"`
}

// push waits for the handshake, because an editor drops what comes before.
func (c *channel) push(method string, params json.RawMessage) {
	push, worthIt := pushOf(method, params)
	encoded, err := ipc.Marshal(push)
	if !worthIt || err != nil {
		return
	}
	select {
	case <-c.open:
		_ = c.conn.Write(c.life, &jsonrpc.Request{Method: "notifications/claude/channel", Params: encoded}) // a push is a hint
	case <-c.life.Done():
	}
}

// pushOf returns what wakes the model for a notification, if anything should.
func pushOf(method string, params json.RawMessage) (channelPush, bool) {
	switch method {
	case ipc.PushItem:
		var item bus.Item
		if json.Unmarshal(params, &item) == nil && item.IsMail() && !bus.Braked(item.Hops) {
			return channelPush{Content: tools.FrameItem(&item), Meta: map[string]string{
				"kind": string(item.Kind), "topic": item.Topic, "from_session": item.FromSession, "from_label": tools.Attribute(item.FromLabel),
				"message_id": item.ID.String(), "seq": strconv.FormatUint(item.Seq, 10), "signed_by": item.SignedBy,
				"from_owner": strconv.FormatBool(item.FromOwner),
			}}, true
		}
	case ipc.PushMessage:
		var m transcript.Message
		if json.Unmarshal(params, &m) == nil && !bus.Braked(m.Hops) {
			push := channelPush{Content: tools.FrameMessage(&m), Meta: map[string]string{
				"kind": "chat", "conversation_id": m.Conversation.String(), "from": tools.Attribute(m.From), "from_role": m.FromRole,
				"message_id": m.ID.String(), "seq": strconv.FormatUint(m.Seq, 10), "signed_by": bus.DeviceSigned,
			}}
			if m.Contact != "" {
				push.Meta["contact"] = m.Contact
			}
			return push, true
		}
	case ipc.PushAIRC:
		var m airc.Mail
		if json.Unmarshal(params, &m) == nil && !bus.Braked(m.Hops) {
			return channelPush{Content: tools.FrameAIRC(&m), Meta: map[string]string{
				"kind": tools.AIRCFamily, "from_handle": m.From.String(), "airc_id": m.ID, "unencrypted": "true", "untrusted": "true",
			}}, true
		}
	case ipc.PushLost:
		var lost ipc.Holding
		if json.Unmarshal(params, &lost) == nil {
			return channelPush{Content: tools.FrameLoss(lost), Meta: map[string]string{"kind": ipc.PushLost, "topic": lost.Topic}}, true
		}
	}
	return channelPush{}, false
}
