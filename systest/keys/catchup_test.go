package keys

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/cli/agent"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

// stallingOnce returns the URL of a way to the operator whose first connection goes silent after some bytes.
func stallingOnce(n *Net, after int64) string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(n.T)
	n.T.Cleanup(func() { _ = listener.Close() })
	go func() {
		for most := after; ; most = protocol.MaxStorage {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", strings.TrimPrefix(n.Relay.URL, "http://")); err == nil {
				go func() { _, _ = io.CopyN(client, server, most) }()
				go func() {
					defer client.Close()
					defer server.Close()
					_, _ = io.Copy(server, client)
				}()
			}
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestCatchingUpOutlastsAPhoneCommandsTimeout(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, talk := n.Device("studio").Editor("api"), n.Conversation("Talk", "studio")
	n.Phone.Close()
	repeat(t, 2*protocol.MaxBatch, func() error { return Failure(api.Send(talk, strings.Repeat("x", 500))) })
	devices := func(url string, timeout string) int {
		return agent.Main([]string{"airdress-agent", "phone", "devices", "--phone-dir", n.Phone.Folder().Dir, "--operator-url", url, "--timeout", timeout})
	}
	const unreachable = 5
	Equal(t, devices(stallingOnce(n, 1<<10), "0.2"), unreachable)
	Equal(t, devices(stallingOnce(n, 3*protocol.FrameTarget/2), "2"), 0)
}
