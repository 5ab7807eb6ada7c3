package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator"
)

// ForAssistants serves the open topics to hosted assistants, over streamable HTTP with a bearer token. It keeps no sessions.
func ForAssistants(o *operator.Operator, version string) http.Handler {
	server := newServer(Config{Version: version, Withhold: func(tool *tools.Tool) error {
		if tool.Open {
			return nil
		}
		return fault.New(fault.NotApproved, "%s needs a device's keys, and a hosted assistant has none", tool.Name).
			WithHint("a hosted assistant reads and writes the messages of open topics")
	}}, bearerCaller{o}.call, mcp.ServerOptions{})
	// The token is the only credential, so a proxy's Host header cannot matter.
	streamable := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: ipc.MaxCall,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := o.Assistant(r.Context(), bearer(r.Header))
		if err == nil {
			streamable.ServeHTTP(w, r)
			return
		}
		why, status := fault.From(err), http.StatusServiceUnavailable
		switch why.Code {
		case fault.NotSignedIn:
			status = http.StatusUnauthorized
			w.Header().Set("WWW-Authenticate", "Bearer")
		case fault.Suspended:
			status = http.StatusForbidden
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(why) // the client may be gone
	})
}

func bearer(header http.Header) string {
	token, _ := protocol.BearerToken(header.Get("Authorization"))
	return token
}

type bearerCaller struct{ operator *operator.Operator }

func (b bearerCaller) call(ctx context.Context, request *mcp.CallToolRequest, tool *tools.Tool, arguments tools.Arguments) (json.RawMessage, error) {
	assistant, err := b.operator.Assistant(ctx, bearer(request.Extra.Header))
	if err != nil {
		return nil, err
	}
	self := tools.GuestSelf(assistant.Roster().Name(), assistant.Name, "bus_read_open", "bus_write_open")
	return (&tools.Guest{Source: assistant, Self: self, Attest: assistant.Attest}).Call(ctx, tool, arguments)
}
