package profile_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

func save(t *testing.T, dir, name string, id byte) profile.Profile {
	return Must(profile.Save(dir, profile.Profile{Name: name, Pass: link.Pass{Airdress: protocol.Hash{id}, Token: secret.New()}}))(t)
}

func TestSelectTakesANameOrAFingerprintOrElseTheOldest(t *testing.T) {
	t.Parallel()
	dir, fallback := t.TempDir(), t.TempDir()
	Refused(t, Failure(profile.Select("", dir)), fault.NotSignedIn)
	save(t, dir, "home", 0xa1)
	second := save(t, dir, "Home", 0xa2)
	Equal(t, second.Name, "Home-2")
	Equal(t, save(t, dir, "renamed", 0xa1).Name, "home")
	save(t, fallback, "the lab", 0xa3)

	for typed, want := range map[string]string{"": "home", " HOME-2 ": "Home-2", "A20000": "Home-2", second.Key(): "Home-2", "The  Lab": "the lab"} {
		Equal(t, Must(profile.Select(typed, dir, fallback))(t).Name, want)
	}
	_, err := profile.Select("a2", dir, fallback)
	Equal(t, fault.From(err).Hint, "-A takes one of: home, Home-2, the lab")

	Equal(t, profile.IsUsual(second, dir), false)
	Equal(t, Must(profile.Remove(dir, protocol.Hash{0xa1}))(t), 1)
	Equal(t, profile.IsUsual(second, dir), true)
}

func TestSimultaneousSavesLoseNothing(t *testing.T) {
	t.Parallel()
	dir, names := t.TempDir(), map[string]bool{}
	var saving sync.WaitGroup
	for id := range byte(8) {
		saving.Go(func() { save(t, dir, "home", id) })
	}
	saving.Wait()
	for _, p := range Must(profile.Load(dir))(t) {
		names[p.Name] = true
	}
	Equal(t, len(names), 8)
}

func TestTheFileIsPrivateAndSurvivesAnEditor(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	saved, path := save(t, dir, "home", 1), filepath.Join(dir, "profiles.json")
	Equal(t, Must(os.Stat(path))(t).Mode().Perm(), 0o600)
	edited := "\ufeff" + strings.ReplaceAll(string(Must(os.ReadFile(path))(t)), "\n", "\r\n")
	Check(t, os.WriteFile(path, []byte(edited), 0o600))
	Equal(t, Must(profile.Select("home", dir))(t).Token.Equal(saved.Token), true)
}

func TestAFileThatCannotBeReadIsLeftAlone(t *testing.T) {
	t.Parallel()
	for content, code := range map[string]fault.Code{
		"": fault.Refused, `{"version":1,"profiles":[{"token":"AAAA"}]}`: fault.Refused, `{"version":2}`: fault.VersionMismatch,
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "profiles.json")
		Check(t, os.WriteFile(path, []byte(content), 0o600))
		Refused(t, Failure(profile.Save(dir, profile.Profile{Name: "home"})), code)
		Equal(t, string(Must(os.ReadFile(path))(t)), content)
	}
}

func TestALinkSignsInOnceAndReplacesTheEarlierToken(t *testing.T) {
	t.Parallel()
	n, dir := New(t), t.TempDir()
	signIn := func(dir, text string) (profile.Profile, error) {
		return profile.SignIn(n.Ctx(), dir, text, link.Endpoint{})
	}
	text := Must(n.Phone.Link(n.Ctx()))(t)
	Refused(t, Failure(signIn(filepath.Join(os.DevNull, "folder"), text)), fault.Refused)
	first := Must(signIn(dir, text))(t)
	Refused(t, Failure(signIn(t.TempDir(), text)), fault.Refused)

	Must(signIn(dir, Must(n.Phone.Link(n.Ctx()))(t)))(t)
	Refused(t, Failure(link.OpenSignIn(n.Ctx(), first.Endpoint, first.Pass)), fault.NotSignedIn)

	text = Must(n.Phone.Link(n.Ctx()))(t)
	n.Advance(protocol.SignInLinkLife)
	Refused(t, Failure(signIn(dir, text)), fault.Refused)
}

func TestASignInRefusesARosterThatItsLinkDoesNotPin(t *testing.T) {
	t.Parallel()
	n, dir := New(t), t.TempDir()
	invitation := Must(protocol.ParseLink(Must(n.Phone.Link(n.Ctx()))(t), protocol.ForSignIn))(t)
	invitation.Roster.Seq++
	Refused(t, Failure(profile.SignIn(n.Ctx(), dir, invitation.Link(protocol.ForSignIn), link.Endpoint{})), fault.OperatorDishonest)
	Equal(t, len(Must(profile.Load(dir))(t)), 0)
}
