package agent

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mdp/qrterminal/v3"
	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/device/phone/web"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator"
)

func webCommand() *cli.Command {
	return shell.Command("web", "serve the phone's web app, for an operator that runs elsewhere", nil, []cli.Flag{
		&cli.StringFlag{Name: "listen", Value: "127.0.0.1:7448", Usage: "listen on this loopback `ADDRESS`"},
		&cli.StringFlag{Name: "export", Usage: "write its files into this `FOLDER` for a static host, and do not serve"},
	}, serveWeb)
}

func serveWeb(r *shell.Run) error {
	site, err := web.Embedded()
	if err != nil {
		return err
	}
	if r.IsSet("export") {
		return exportWeb(r, site, shell.Path(r.String("export")))
	}
	if host, _, err := net.SplitHostPort(strings.TrimSpace(r.String("listen"))); err == nil && !protocol.IsLoopback(host) {
		return fault.New(fault.Usage, "the app is served on loopback only, because a phone needs HTTPS").
			WithHint("put a proxy that does TLS in front, as docs/phone.md shows, or use --export")
	}
	listener, err := operator.Listen(r.Ctx(), operator.Address{Listen: r.String("listen")})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: site, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(r.Ctx(), func() { _ = server.Close() })()
	err = r.Event("ready", map[string]any{"url": listener.URL},
		"The app is at %s, until you stop this. A phone needs an HTTPS name for it; see docs/phone.md.\n"+pairingAdvice, listener.URL)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

const pairingAdvice = "Pair it with: airdress-agent phone link --app ITS-ADDRESS"

func exportWeb(r *shell.Run, site *web.Site, folder string) error {
	if folder == "" {
		return fault.New(fault.Usage, "--export names no folder")
	}
	if err := site.Export(folder); err != nil {
		return fault.New(fault.Refused, "cannot export the app: %v", err).WithHint("give --export a new folder, or that of an earlier export")
	}
	return r.Print(map[string]string{"folder": folder},
		"The app is in %s. Serve it over HTTPS, under a host name of its own: whoever can put a page there can use the phone's keys.\n"+pairingAdvice, folder)
}

func qrCode(text string) string {
	var code strings.Builder
	qrterminal.GenerateHalfBlock(text, qrterminal.L, &code)
	return code.String()
}

func linkCommand() *cli.Command {
	return shell.Command("link", "make a one-time link that signs a machine in or pairs a phone", nil, []cli.Flag{
		&cli.StringFlag{Name: "app", Usage: "have the QR code open the web app at this `URL`, if that is not the operator's"},
	}, onPhone(signInLink))
}

func signInLink(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	link, err := p.Link(ctx)
	if err != nil {
		return err
	}
	scanned, err := phone.LinkInApp(link, r.String("app"))
	if err != nil {
		return err
	}
	advice := "For a phone, scan the code or paste the link into the app."
	if isLocal(link) {
		advice = "Only this machine can reach that address; docs/phone.md shows how to let a phone."
	}
	return r.Print(map[string]string{"link": link}, "%sOn the machine to sign in, within an hour:\n  airdress auth login '%s'\n%s", qrCode(scanned), link, advice)
}

func isLocal(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && protocol.IsLoopback(parsed.Hostname())
}

// appAdvice says how to pair the app that `up` serves. The link is made only if the phone is unlocked already, so that a later run asks nothing.
func (u *upward) appAdvice(publicURL string) (string, error) {
	const reach = "\nA real phone needs an HTTPS name for it; see docs/phone.md."
	advice := "The phone's app is at " + publicURL + "."
	switch {
	case u.appMissing != "":
		return "This build has no web app for the phone; " + u.appMissing + ".", nil
	case u.retired:
		return advice, nil
	case u.phone.secret.IsZero() || u.JSON:
		advice += " Pair it with: airdress-agent phone link" + u.phone.here(u.Run)
	default:
		err := u.phone.use(u.Run, func(ctx context.Context, owner *phone.Phone) error {
			link, err := owner.Link(ctx)
			link = publicURL + strings.TrimPrefix(link, u.endpoint.URL) // this process reaches its operator past any proxy
			if advice = "To use a browser here as the phone, open this within an hour:\n  " + link; !isLocal(publicURL) {
				advice = qrCode(link) + "To pair your phone, scan the code or open this within an hour:\n  " + link
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	if isLocal(publicURL) {
		advice += reach
	}
	return advice, nil
}
