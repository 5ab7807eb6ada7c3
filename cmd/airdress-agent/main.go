// Command airdress-agent is this machine's device, and the terminal phone.
package main

import (
	"os"

	"github.com/airdress/airdress/internal/cli/agent"
)

func main() { os.Exit(agent.Main(os.Args)) }
