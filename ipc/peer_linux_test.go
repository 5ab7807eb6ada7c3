package ipc_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// asNobody runs work with another effective user, on a thread that ends with it.
// The thread keeps root's access to files, so that only the peer check stands in its way.
func asNobody(t *testing.T, work func() error) error {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as a second user")
	}
	const nobody, unchanged = 65534, ^uintptr(0)
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		_, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, nobody, unchanged)
		if errno != 0 {
			done <- errno
			return
		}
		err := errors.Join(syscall.Setfsuid(0), work())
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, 0, unchanged)
		done <- err
	}()
	return <-done
}

func TestTheHostHangsUpOnAnotherUser(t *testing.T) {
	t.Parallel()
	s := serve(t, stateDir(t, "s"))
	var conn net.Conn
	Check(t, asNobody(t, func() (err error) {
		conn, err = net.Dial("unix", s.path)
		return err
	}))
	defer conn.Close()
	Check(t, conn.SetDeadline(time.Now().Add(Patience)))
	_, _ = io.WriteString(conn, `{"id":1,"method":"echo"}`+"\n") // it may have hung up already
	if answer, err := bufio.NewReader(conn).ReadString('\n'); answer != "" || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("another user got %q: %v", answer, err)
	}
}

func TestAClientRefusesAnotherUsersSocket(t *testing.T) {
	t.Parallel()
	path := Must(ipc.SocketPath(stateDir(t, "s"), "other"))(t)
	var listener net.Listener
	Check(t, asNobody(t, func() (err error) {
		listener, err = net.Listen("unix", path)
		return err
	}))
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	Refused(t, Failure(ipc.Dial(ctx, path, ipc.Hello{}, nil)), fault.Refused)
}
