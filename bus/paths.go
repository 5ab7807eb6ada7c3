package bus

import (
	"path"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

const (
	// MaxPaths bounds the paths of one claim.
	MaxPaths = 64
	// maxRepositoryNames is how many identities one repository is claimed under.
	maxRepositoryNames = 2
	maxPathsHashed     = MaxPaths * maxRepositoryNames
	maxPathDepth       = 32
	maxPathLength      = 512
	pathHashSize       = 8
)

// Place is files and folders of one repository.
type Place struct {
	// Repository holds the identities by which other checkouts know it. Outside a repository it is empty.
	Repository []string `cbor:"1,keyasint,omitempty"`
	// Paths are clean, and relative to the repository's root, which is ".".
	Paths []string `cbor:"2,keyasint,omitempty"`
}

// CleanPath returns a path as it is claimed: with forward slashes, and cut to its fixed folder if it is a glob.
func CleanPath(text string) string {
	text = strings.ReplaceAll(strings.TrimSpace(text), `\`, "/")
	if glob := strings.IndexAny(text, "*?[{"); glob >= 0 {
		text = text[:strings.LastIndex(text[:glob], "/")+1]
	}
	return path.Clean(text)
}

// Check holds a place to the limits.
func (p Place) Check() error {
	if len(p.Paths) > MaxPaths || len(p.Repository) > maxRepositoryNames {
		return fault.New(fault.TooLarge, "a claim takes at most %d paths", MaxPaths).WithHint("claim the folders that hold them")
	}
	for _, name := range p.Repository {
		if err := protocol.CheckLabel("the repository's identity", name); err != nil {
			return err
		}
	}
	for _, one := range p.Paths {
		switch {
		case len(one) > maxPathLength || strings.Count(one, "/") >= maxPathDepth:
			return fault.New(fault.TooLarge, "a path has at most %d bytes and %d levels", maxPathLength, maxPathDepth).WithHint("claim a folder above it")
		case one != path.Clean(one) || one == ".." || strings.HasPrefix(one, "../") || !protocol.IsOneLine(one):
			return fault.New(fault.Invalid, "%.80q is not a path within the repository", one)
		}
	}
	return nil
}

// Paths returns a place as the operator sees it. Letter case is ignored, because it is on some machines.
func (k Keys) Paths(topic string, place Place) (hashed [][]byte) {
	repositories := place.Repository
	if len(repositories) == 0 {
		repositories = []string{""}
	}
	for _, repository := range repositories {
		for _, one := range place.Paths {
			prefix := k.name(topic, "repository", repository)
			hashes := append([]byte(nil), prefix[:pathHashSize]...)
			for part := range strings.SplitSeq(strings.ToLower(one), "/") {
				if part != "." {
					prefix = k.name(topic, "path", string(prefix[:])+part)
					hashes = append(hashes, prefix[:pathHashSize]...)
				}
			}
			hashed = append(hashed, hashes)
		}
	}
	return hashed
}
