package systest

import (
	"encoding/json"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// These run the operator and two hosts in one process, so that one profile shows
// the whole write path. The figures that count come from bench/.

func writePath(b *testing.B, writers int, write func(c *ipc.Client, writer int, state *uint64) error) {
	defer runtime.KeepAlive(make([]byte, 48<<20)) // as much as the three processes give their collectors
	n := New(b)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	arrived, all := atomic.Int64{}, make(chan struct{})
	reader := Must(ipc.Dial(n.Ctx(), laptop.Host.Socket, ipc.Hello{SessionName: "reader", Topics: []string{"load"}, Join: true, PushBus: true},
		func(string, json.RawMessage) {
			if arrived.Add(1) == int64(b.N) {
				close(all)
			}
		}))(b)
	defer reader.Close()
	Must(ipc.Call(n.Ctx(), reader, ipc.Whoami, ipc.None{}))(b)
	c := Must(ipc.Dial(n.Ctx(), studio.Host.Socket, ipc.Hello{SessionName: "writer"}, nil))(b)
	defer c.Close()

	var started atomic.Int64
	var running sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	for writer := range writers {
		running.Go(func() {
			for state := uint64(0); started.Add(1) <= int64(b.N); {
				if err := write(c, writer, &state); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	if running.Wait(); !b.Failed() {
		<-all
	}
	b.StopTimer()
}

func posting(b *testing.B, writers, size int) {
	post := ipc.Post{Topic: "load", Message: ipc.Message{Content: strings.Repeat("x", size)}}
	writePath(b, writers, func(c *ipc.Client, _ int, _ *uint64) error {
		_, err := c.CallRaw(b.Context(), string(ipc.BusPost), post)
		return err
	})
}

func BenchmarkPosts(b *testing.B)         { posting(b, 64, 256) }
func BenchmarkLargePosts(b *testing.B)    { posting(b, 64, 16<<10) }
func BenchmarkPostsOneByOne(b *testing.B) { posting(b, 1, 256) }

func BenchmarkCompareAndSet(b *testing.B) {
	value := json.RawMessage(strconv.Quote(strings.Repeat("x", 254)))
	writePath(b, 64, func(c *ipc.Client, writer int, version *uint64) error {
		put := ipc.Put{Value: value, DeleteKey: ipc.DeleteKey{Key: ipc.Key{Topic: "load", Key: strconv.Itoa(writer)}, IfVersion: version}}
		result, err := ipc.Call(b.Context(), c, ipc.BusStatePut, put)
		*version = result.Version
		return err
	})
}
