package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/statefile"
)

const (
	fileName    = "profiles.json"
	fileVersion = 1
)

type file struct {
	Version  int      `json:"version"`
	Profiles []stored `json:"profiles"`
}

type stored struct {
	Name       string        `json:"name"`
	Operator   string        `json:"operator"`
	CAFile     string        `json:"ca_file,omitempty"`
	Airdress   protocol.Hash `json:"airdress"`
	RosterSeq  uint64        `json:"roster_seq"`
	RosterHash protocol.Hash `json:"roster_hash"`
	Token      []byte        `json:"token,omitempty"`
	Device     protocol.ID   `json:"device,omitzero"`
	Identity   protocol.Hash `json:"operator_fingerprint,omitzero"`
}

// Load returns a folder's profiles, oldest first.
func Load(folder string) ([]Profile, error) {
	path := filepath.Join(folder, fileName)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var f file
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &f)
	}
	if err == nil && f.Version != fileVersion {
		return nil, fault.New(fault.VersionMismatch, "%s has version %d, and this release reads version %d", path, f.Version, fileVersion)
	}
	profiles := make([]Profile, len(f.Profiles))
	for i, s := range f.Profiles {
		profiles[i] = Profile{
			Name: s.Name, Device: s.Device, Operator: s.Identity, Endpoint: link.Endpoint{URL: s.Operator, CAFile: s.CAFile},
			Pass: link.Pass{Airdress: s.Airdress, Roster: protocol.Head{Seq: s.RosterSeq, Hash: s.RosterHash}},
		}
		if err == nil && s.Token != nil {
			profiles[i].Token, err = secret.FromBytes(s.Token)
		}
	}
	if err != nil {
		return nil, fault.New(fault.Refused, "cannot read %s: %v", path, err).WithHint("repair the file, or restore it from a backup")
	}
	return profiles, nil
}

func update(folder string, change func([]Profile) []Profile) error {
	if err := statefile.PrivateDir(folder); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, "profiles.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	profiles, err := Load(folder)
	if err != nil {
		return err
	}
	f := file{Version: fileVersion, Profiles: []stored{}}
	for _, p := range change(profiles) {
		s := stored{
			Name: p.Name, Operator: p.URL, CAFile: p.CAFile, Device: p.Device, Identity: p.Operator,
			Airdress: p.Airdress, RosterSeq: p.Roster.Seq, RosterHash: p.Roster.Hash,
		}
		if !p.Token.IsZero() {
			s.Token = p.Token.Reveal()
		}
		f.Profiles = append(f.Profiles, s)
	}
	content, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return err
	}
	return statefile.Write(filepath.Join(folder, fileName), append(content, '\n'))
}
