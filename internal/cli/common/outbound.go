package common

import (
	"net/mail"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/operator"
)

// outboundFlags say how an operator reaches push services.
func outboundFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "outbound-allow", Usage: "let push endpoints be in these private `NETWORKS` too, with commas between"},
		&cli.StringFlag{Name: "push-contact", Usage: "the mail `ADDRESS` or https URL at which push services can reach you"},
	}
}

func outboundFrom(r *shell.Run) (config operator.Outbound, err error) {
	if config.Guard, err = outbound.ParseGuard(r.String("outbound-allow")); err != nil {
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
