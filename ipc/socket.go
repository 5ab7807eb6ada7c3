package ipc

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/statefile"
)

// maxSocketPath is what macOS allows, less a little.
const maxSocketPath = 100

// SocketDir makes and returns the private folder that holds a state folder's
// sockets: inside it if the path fits, or else under /tmp. It depends on no
// environment variable, so a host and an editor always agree.
func SocketDir(stateDir string) (string, error) {
	if err := statefile.PrivateDir(stateDir); err != nil {
		return "", err
	}
	stateDir, err := filepath.Abs(stateDir)
	if err == nil {
		stateDir, err = filepath.EvalSymlinks(stateDir)
	}
	if err != nil {
		return "", err
	}
	dir := filepath.Join(stateDir, "run")
	if len(socketIn(dir, "0123456789abcdef")) > maxSocketPath {
		dir = fmt.Sprintf("/tmp/airdress-%d-%.8x", os.Geteuid(), sha256.Sum256([]byte(stateDir)))
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || !statefile.Ours(info) || info.Mode().Perm() != 0o700 {
		return "", fault.New(fault.Refused, "%s is not a private folder of this user's", dir).WithHint("remove it, and try again")
	}
	return dir, nil
}

func socketIn(dir, key string) string { return filepath.Join(dir, key+".sock") }

// SocketPath returns the socket of the airdress with a profile's key.
func SocketPath(stateDir, key string) (string, error) {
	dir, err := SocketDir(stateDir)
	return socketIn(dir, key), err
}

// listen replaces any stale socket, so the caller must hold the vault's lock.
func listen(ctx context.Context, path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	// This is also the change that tells waiting clients that the socket now accepts.
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// checkPeer refuses a connection whose other end runs as another user.
func checkPeer(conn net.Conn) error {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return err
	}
	var uid uint32
	var peerErr error
	if err := errors.Join(raw.Control(func(fd uintptr) { uid, peerErr = peerUID(int(fd)) }), peerErr); err != nil {
		return err
	}
	if int(uid) != os.Geteuid() {
		return fault.New(fault.Refused, "the other end of the device's socket runs as user %d", uid).
			WithHint("run the host and its editors as the same user")
	}
	return nil
}
