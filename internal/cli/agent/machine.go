package agent

import (
	"context"
	"errors"
	"time"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

// machine is this machine's device in one airdress, as a command reaches it:
// through the running host, or else through one of the command's own.
type machine struct {
	folder  device.Folder
	profile profile.Profile
	timeout time.Duration
	// here and onPhone end a suggested command, so that it concerns this device.
	here, onPhone string
	// applicant makes the device, if there is none.
	applicant *member.Applicant

	// host is what the command's own host says of itself.
	host ipc.Welcome

	own    *host.Host
	client *ipc.Client
}

func onMachine(run func(*shell.Run, *machine) error) func(*shell.Run) error {
	return func(r *shell.Run) error {
		m, err := selectMachine(r, r.Airdress)
		if err != nil {
			return err
		}
		defer m.close()
		return run(r, m)
	}
}

func selectMachine(r *shell.Run, airdress string) (*machine, error) {
	folders, err := common.Folders(r)
	if err != nil {
		return nil, err
	}
	m := &machine{timeout: r.Timeout, host: ipc.Welcome{Release: shell.Version()}}
	if m.folder, err = folderAt(r, folders.Agent); err != nil {
		return nil, err
	}
	m.folder.SignIns = folders.SignIns
	if m.profile, err = profile.Select(airdress, folders.SignIns, folders.Agent); err != nil {
		return nil, err
	}
	m.here = common.Here(r, m.profile, "state-dir", folders.SignIns, folders.Agent)
	m.onPhone = common.OnPhone(m.profile, folders.SignIns, folders.Agent)
	joined, _, err := profile.Lookup(folders.Agent, m.profile.Airdress)
	m.profile.Device = joined.Device
	return m, err
}

func (m *machine) close() {
	if m.client != nil {
		m.client.Close()
	}
	if m.own != nil {
		m.own.Close()
	}
	m.client, m.own = nil, nil
}

// opening gets the folder's secret. It makes one only for an applicant.
func (m *machine) opening(ctx context.Context) (how device.Opening, err error) {
	switch how.Host = m.host; {
	case m.applicant != nil:
		how.Applicant = m.applicant
		how.Secret, err = m.folder.NewSecret(ctx)
	case m.folder.Has(m.profile):
		how.Secret, err = keystore.Open(ctx, m.folder.Dir, m.folder.Keys)
	default:
		err = roster.NotApproved.Err()
	}
	return how, err
}

// standBy starts the host, as soon as no other runs. It has read the keyring by then, so it takes over at once.
func (m *machine) standBy(r *shell.Run) (*host.Host, error) {
	how, err := m.opening(r.Ctx())
	if err != nil {
		return nil, err
	}
	lock, err := m.folder.TryLock(m.profile)
	if lock == nil && err == nil {
		if err = r.Event("standby", nil, "Another host is running. This one takes over when it stops."); err == nil {
			m.askToRetire(r.Ctx())
			lock, err = m.folder.Lock(r.Ctx(), m.profile)
		}
	}
	if err != nil {
		return nil, err
	}
	return host.Start(r.Ctx(), lock, how)
}

// askToRetire asks a running host to make way for this one. If it agrees, this returns once it no longer listens.
func (m *machine) askToRetire(ctx context.Context) {
	path, err := ipc.SocketPath(m.folder.Dir, m.profile.Key())
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	for err == nil {
		err = ipc.Retire(ctx, path, m.host)
	}
}

// connect dials the host, and starts the command's own if none runs.
func (m *machine) connect(ctx context.Context) error {
	const turnover = 20 * time.Millisecond
	path, err := ipc.SocketPath(m.folder.Dir, m.profile.Key())
	for deadline := time.Now().Add(m.timeout); err == nil; time.Sleep(turnover) {
		if err = m.dial(ctx, path); !errors.Is(err, ipc.ErrNoHost) {
			return err
		}
		var lock *device.Lock
		if lock, err = m.folder.TryLock(m.profile); lock != nil {
			how, err := m.opening(ctx)
			if err != nil {
				lock.Release()
				return err
			}
			if m.own, err = host.Start(ctx, lock, how); err != nil {
				return err
			}
			return m.dial(ctx, path)
		}
		if time.Now().After(deadline) {
			return fault.New(fault.Unreachable, "another process has the device open, and does not answer").
				WithHint("stop the airdress-agent that is stuck, then try again")
		}
	}
	return err
}

func (m *machine) dial(ctx context.Context, path string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	m.client, err = ipc.Dial(ctx, path, ipc.Hello{TimeoutSeconds: m.timeout.Seconds()}, nil)
	return err
}

// call makes a call, and repeats it if the host stops meanwhile.
func call[P, R any](ctx context.Context, m *machine, method ipc.Method[P, R], params P) (result R, err error) {
	for {
		if m.client == nil {
			if err := m.connect(ctx); err != nil {
				return result, err
			}
		}
		if result, err = ipc.Call(ctx, m.client, method, params); !errors.Is(err, ipc.ErrNoHost) {
			return result, err
		}
		m.close()
	}
}
