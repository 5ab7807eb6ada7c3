package keystore

import (
	"crypto/hmac"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/statefile"
)

const markerVersion = 1

// entryShape is the form of crypto/rand.Text.
var entryShape = regexp.MustCompile(`^[A-Z2-7]{26,64}$`)

// marker leads to a folder's secret. It holds no path, so the folder can move.
type marker struct {
	Version int        `json:"version"`
	Kind    Kind       `json:"kind"`
	Entry   string     `json:"entry,omitempty"`  // for Keyring: the entry's random name
	Sealed  *sealedKey `json:"sealed,omitempty"` // for Passphrase
	Check   []byte     `json:"check"`            // tells this secret from any other
}

func checkValue(key secret.Key) []byte { return key.Derive("airdress keystore check", nil).Reveal() }

func (m marker) matches(key secret.Key) bool { return hmac.Equal(m.Check, checkValue(key)) }

func (m marker) where(dir string) string {
	switch m.Kind {
	case Keyring:
		return "the OS keyring"
	case File:
		return filepath.Join(dir, keyFileName)
	default:
		return filepath.Join(dir, markerName)
	}
}

func (m marker) wellFormed() bool {
	switch m.Kind {
	case Keyring:
		return entryShape.MatchString(m.Entry)
	case File:
		return true
	case Passphrase:
		return m.Sealed != nil && m.Sealed.withinBounds()
	default:
		return false
	}
}

// readMarker returns fs.ErrNotExist if there is none, and fault.KeyMissing if it is damaged.
func readMarker(dir string) (marker, error) {
	path := filepath.Join(dir, markerName)
	content, err := os.ReadFile(path)
	if err != nil {
		return marker{}, err
	}
	var m marker
	err = json.Unmarshal(content, &m)
	if m.Version > markerVersion {
		return marker{}, fault.New(fault.VersionMismatch, "%s was written by a newer release", path).WithHint("upgrade airdress-agent")
	}
	if err != nil || m.Version != markerVersion || !m.wellFormed() {
		return marker{}, fault.New(fault.KeyMissing, "%s is damaged", path)
	}
	return m, nil
}

func writeMarker(dir string, m marker, key secret.Key) error {
	m.Version, m.Check = markerVersion, checkValue(key)
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return statefile.Write(filepath.Join(dir, markerName), append(content, '\n'))
}
