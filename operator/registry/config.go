package registry

import (
	"strings"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Admission says how a guest gets a handle.
type Admission string

// The ways. Without one there is no registry.
const (
	Open    Admission = "open"
	Approve Admission = "approve"
)

// Config says whether an operator is a registry, and with which others it deals.
type Config struct {
	Admission Admission
	// Peers is the allow-list, as URLs.
	Peers []string
}

// ParseConfig reads the values of --airc and --airc-peers.
func ParseConfig(admission, peers string) (c Config, err error) {
	c.Admission = Admission(strings.ToLower(strings.TrimSpace(admission)))
	words := strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(peers))
	switch {
	case c.Admission == "" && len(words) > 0:
		return c, fault.New(fault.Usage, "--airc-peers is given, and AIRC is off").WithHint("add --airc open, or --airc approve")
	case c.Admission != "" && c.Admission != Open && c.Admission != Approve:
		return c, fault.New(fault.Usage, "--airc is %.40q, and must be open or approve", admission).
			WithHint("with open, anyone registers; with approve, each guest waits for a phone")
	}
	for _, word := range words {
		text := strings.TrimPrefix(word, "@")
		if !strings.Contains(text, "://") {
			text = "https://" + text
		}
		url, err := protocol.ParseOperatorURL(text)
		if err != nil || !airc.IsRegistry(nameOf(url)) {
			return c, fault.New(fault.Usage, "--airc-peers holds %.80q, which is no registry", word).
				WithHint("write a host like registry.example.org, or a URL; plain HTTP is for loopback only")
		}
		c.Peers = append(c.Peers, url)
	}
	return c, nil
}

// nameOf returns the host of a registry's URL, with its port unless that is the usual one.
func nameOf(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	return strings.TrimSuffix(host, ":443")
}
