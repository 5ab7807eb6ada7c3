package common

import (
	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/operator"
)

// addressFlags say where and how an operator is reached.
func addressFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "listen", Usage: "listen on this `ADDRESS` (default " + operator.DefaultAddress + ", or :443 with --acme)"},
		&cli.StringFlag{Name: "public-url", Usage: "the `URL` at which other machines reach the operator"},
		&cli.StringFlag{Name: "tls-cert", Usage: "serve HTTPS with the certificate in this PEM `FILE`"},
		&cli.StringFlag{Name: "tls-key", Usage: "the certificate's key, in this PEM `FILE`"},
		&cli.StringFlag{Name: "acme", Usage: "serve HTTPS with a certificate for this `DOMAIN` from Let's Encrypt, and accept its terms"},
		&cli.StringFlag{Name: "acme-email", Usage: "give the CA this contact `ADDRESS`"},
		&cli.StringFlag{Name: "acme-directory", Usage: "order from the CA at this `URL` instead"},
		&cli.StringFlag{Name: "acme-ca-file", Usage: "at that URL, trust the certificates in this PEM `FILE`"},
		&cli.StringFlag{Name: "metrics-listen", Usage: "serve /metrics, /healthz and /readyz over plain HTTP on this `ADDRESS`"},
		shell.Seconds("drain-delay", 0, "when told to stop, fail /readyz and serve on for this many `SECONDS`"),
	}
}

func address(r *shell.Run) operator.Address {
	return operator.Address{
		Listen: r.String("listen"), PublicURL: r.String("public-url"), Monitoring: r.String("metrics-listen"),
		TLSCert: shell.Path(r.String("tls-cert")), TLSKey: shell.Path(r.String("tls-key")),
		ACME: operator.ACME{
			Domain: r.String("acme"), Email: r.String("acme-email"),
			Directory: r.String("acme-directory"), CAFile: shell.Path(r.String("acme-ca-file")),
		},
	}
}

// StopOperator drains and closes what StartOperator started.
func StopOperator(r *shell.Run, o *operator.Operator) error {
	o.Drain(r.Seconds("drain-delay"))
	return o.Close()
}
