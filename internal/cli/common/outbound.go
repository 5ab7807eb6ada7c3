package common

import (
	"net/mail"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/operator"
)

// outboundFlags say how an operator reaches push services and other operators.
func outboundFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "outbound-allow", Usage: "let push endpoints and contacts' operators be in these private `NETWORKS` too, with commas between"},
		&cli.StringFlag{Name: "outbound-dns", Usage: "look their names up at the DNS server at this `ADDRESS`"},
		&cli.StringFlag{Name: "outbound-ca", Usage: "trust the certificates in this PEM `FILE` for them too"},
		&cli.StringFlag{Name: "push-contact", Usage: "the mail `ADDRESS` or https URL at which push services can reach you"},
	}
}

// ReadCA returns the text of a PEM file, or nothing if none is named.
func ReadCA(file string) (string, error) {
	if file = strings.TrimSpace(file); file == "" {
		return "", nil
	}
	certificates, err := os.ReadFile(shell.Path(file))
	if err != nil {
		return "", fault.New(fault.Invalid, "cannot read the CA's file: %v", err)
	}
	return string(certificates) + "\n", nil
}

func outboundFrom(r *shell.Run) (config operator.Outbound, err error) {
	if config.Guard, err = outbound.ParseGuard(r.String("outbound-allow")); err != nil {
		return config, err
	}
	if config.Guard.DNS, err = outbound.ParseDNS(r.String("outbound-dns")); err != nil {
		return config, err
	}
	certificates, err := ReadCA(r.String("outbound-ca"))
	if err == nil {
		config.Roots, err = outbound.RootsWith(certificates)
	}
	if err != nil {
		return config, err
	}
	contact := strings.TrimSpace(r.String("push-contact"))
	if address, err := mail.ParseAddress(strings.TrimPrefix(strings.ToLower(contact), "mailto:")); err == nil {
		config.PushContact = "mailto:" + address.Address
	} else if page, err := (outbound.Guard{}).CheckURL(contact); err == nil {
		config.PushContact = page.String()
	} else if contact != "" {
		return config, fault.New(fault.Usage, "--push-contact %.80q is neither a mail address nor an https URL", contact)
	}
	return config, nil
}
