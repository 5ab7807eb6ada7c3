package protocol_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

func invitation() protocol.Invitation {
	key, _ := secret.FromBytes(bytes.Repeat([]byte{7}, secret.Size))
	return protocol.Invitation{
		Operator: "https://operator.example.org/base", Secret: key, Airdress: protocol.Hash{1}, Roster: protocol.Head{Seq: 3, Hash: protocol.Hash{2}},
	}
}

func TestALinkIsReadAsItWasPasted(t *testing.T) {
	t.Parallel()
	link := invitation().Link(protocol.ForSignIn)
	rapid.Check(t, func(r *rapid.T) {
		at := rapid.IntRange(0, len(link)).Draw(r, "wrapped at")
		around := rapid.SampledFrom([]string{"%s", " '%s'\r\n", `"%s"`, "<%s>", "`%s`"}).Draw(r, "around")
		got, err := protocol.ParseLink(fmt.Sprintf(around, link[:at]+"\r\n  "+link[at:]), protocol.ForSignIn)
		if err != nil || got.Link(protocol.ForSignIn) != link {
			r.Fatalf("read %v: %v", got, err)
		}
	})
}

func TestADamagedLinkIsRefusedAndNotRepeated(t *testing.T) {
	t.Parallel()
	link := invitation().Link(protocol.ForSignIn)
	start := strings.Index(link, "#") + 1
	damaged := []string{invitation().Link(protocol.ForSetup), link[start:]}
	for i := range len(link) {
		damaged = append(damaged, link[:i])
		// The last character has bits that carry nothing.
		if i >= start && i < len(link)-1 && link[i] != 'x' {
			damaged = append(damaged, link[:i]+"x"+link[i+1:])
		}
	}
	for _, text := range damaged {
		_, err := protocol.ParseLink(text, protocol.ForSignIn)
		Refused(t, err, fault.BadLink)
		Equal(t, strings.Contains(err.Error()+fault.From(err).Hint, link[start:start+8]), false)
	}
}

func TestASignInLinkMustPinTheRoster(t *testing.T) {
	t.Parallel()
	unpinned := invitation()
	unpinned.Roster = protocol.Head{}
	Refused(t, Failure(protocol.ParseLink(unpinned.Link(protocol.ForSignIn), protocol.ForSignIn)), fault.VersionMismatch)
}

func TestPlainHTTPIsForLoopbackOnly(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"HTTPS://Example.ORG/base/": "https://example.org/base", "http://LocalHost:7447/": "http://localhost:7447", "http://[::1]:1": "http://[::1]:1",
	} {
		Equal(t, Must(protocol.ParseOperatorURL(" "+text+"\n"))(t), want)
	}
	for _, text := range []string{
		"", "example.org", "http://example.org", "http://localhost.example.org", "http://0.0.0.0", "ftp://localhost",
		"https://user@example.org", "https://example.org?a=b",
	} {
		Refused(t, Failure(protocol.ParseOperatorURL(text)), fault.Invalid)
	}
}

func TestACodeIsReadAsItWasTyped(t *testing.T) {
	t.Parallel()
	slips := strings.NewReplacer("0", "o", "1", "l", "-", " ")
	rapid.Check(t, func(r *rapid.T) {
		request := rapid.SliceOf(rapid.Byte()).Draw(r, "request")
		code := protocol.RequestCode(protocol.Hash{1}, request)
		if code == protocol.RequestCode(protocol.Hash{2}, request) || code == protocol.RequestCode(protocol.Hash{1}, append(request, 0)) {
			r.Fatal("the code does not cover the airdress and the whole request")
		}
		shown := code.String()
		for _, typed := range []string{shown, slips.Replace(strings.ToLower(shown)) + "\r\n", strings.ReplaceAll(shown, "-", "")} {
			var read protocol.Code
			if err := read.UnmarshalText([]byte(typed)); err != nil || read != code {
				r.Fatalf("%q was read as %v: %v", typed, read, err)
			}
		}
		if cut := shown[:rapid.IntRange(0, len(shown)-1).Draw(r, "length")]; !fault.Is(new(protocol.Code).UnmarshalText([]byte(cut)), fault.Invalid) {
			r.Fatalf("%q passed for a code", cut)
		}
	})
}

func TestLabelsAndContentAreHeldToTheirLimits(t *testing.T) {
	t.Parallel()
	Check(t, protocol.CheckLabel("it", protocol.CleanLabel(" Büro \t 机器\r\n")))
	for _, label := range []string{"", "a\nb", "a\x1b[2J", "a\u202eb", "a\u2028b", "\xff", strings.Repeat("x", protocol.MaxLabel+1)} {
		Refused(t, protocol.CheckLabel("it", label), fault.Invalid)
	}
	longest := strings.Repeat("x", protocol.MaxContent)
	Check(t, protocol.CheckContent("it", longest))
	Refused(t, protocol.CheckContent("it", longest+"x"), fault.TooLarge)
	Refused(t, protocol.CheckContent("it", " \n"), fault.Invalid)
}
