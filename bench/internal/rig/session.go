package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net"

	"github.com/airdress/airdress/ipc"
)

// Session runs a tool with arguments in JSON, and returns its result in JSON.
type Session func(ctx context.Context, tool string, arguments []byte) ([]byte, error)

// Call runs a tool, and decodes its result unless result is nil.
func (s Session) Call(ctx context.Context, tool string, arguments, result any) error {
	encoded, err := json.Marshal(arguments)
	if err == nil {
		encoded, err = s(ctx, tool, encoded)
	}
	if err == nil && result != nil {
		err = json.Unmarshal(encoded, result)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	return nil
}

// awaitBus returns once the session is subscribed and listed.
func (s Session) awaitBus(ctx context.Context) error {
	var self ipc.Self
	err := s.Call(ctx, string(ipc.Whoami), ipc.None{}, &self)
	if err == nil && !self.OnBus {
		err = fmt.Errorf("session %s is not on the bus: %s%s", self.SessionName, self.Unconfirmed, self.Hint)
	}
	return err
}

// Dial returns a session on a device's socket that is in one topic until ctx ends. Without onPush it asks for no pushes.
func Dial(ctx context.Context, socket, name, topic string, onPush OnPush) (Session, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	s := Session(newRPC(conn, conn, onPush).call)
	hello := ipc.Hello{Version: ipc.Version, SessionName: name, Topics: []string{topic}, Join: true, PushBus: onPush != nil, PushChat: onPush != nil}
	if err := s.Call(ctx, string(ipc.MethodHello), hello, nil); err != nil {
		return nil, err
	}
	return s, s.awaitBus(ctx)
}

// Editor is an MCP client of a process.
type Editor struct {
	*Process
	rpc *rpc
}

// Initialize returns once an MCP server has answered initialize.
func Initialize(ctx context.Context, server *Process, onPush OnPush) (*Editor, error) {
	e := &Editor{Process: server, rpc: newRPC(server.stdout, server.stdin, onPush)}
	const greeting = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`
	if _, err := e.rpc.call(ctx, "initialize", []byte(greeting)); err != nil {
		return nil, server.explain(err)
	}
	return e, e.rpc.send("notifications/initialized", []byte("{}"), nil)
}

// Catalogue holds the arguments that each tool takes.
type Catalogue map[string]Fields

// Tools returns what the server offers.
func (e *Editor) Tools(ctx context.Context) (Catalogue, error) {
	var listed struct {
		Tools []struct {
			Name        string
			InputSchema struct{ Properties Fields }
		}
	}
	err := Session(e.rpc.call).Call(ctx, "tools/list", Fields{}, &listed)
	tools := Catalogue{}
	for _, tool := range listed.Tools {
		tools[tool.Name] = tool.InputSchema.Properties
	}
	return tools, err
}

// Call is the editor's Session.
func (e *Editor) Call(ctx context.Context, tool string, arguments []byte) ([]byte, error) {
	encoded, err := e.rpc.call(ctx, "tools/call", fmt.Appendf(nil, `{"name":%q,"arguments":%s}`, tool, arguments))
	var result struct {
		Content json.RawMessage `json:"structuredContent"`
		IsError bool            `json:"isError"`
	}
	if err == nil {
		err = decode(encoded, &result)
	}
	if err == nil && result.IsError {
		err = fmt.Errorf("refused: %s", result.Content)
	}
	return result.Content, err
}

// AwaitBus returns once the editor's session is subscribed and listed.
func (e *Editor) AwaitBus(ctx context.Context) error { return Session(e.Call).awaitBus(ctx) }
