package common

import "github.com/urfave/cli/v2"

// aircFlags make an operator an AIRC registry.
func aircFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "airc", Usage: "serve AIRC, unencrypted, to outside agents: `MODE` open lets any register, and approve has each wait for a phone"},
		&cli.StringFlag{Name: "airc-peers", Usage: "federate with these AIRC `REGISTRIES`, with commas between"},
	}
}
