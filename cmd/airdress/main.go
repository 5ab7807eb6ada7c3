// Command airdress signs in, serves MCP to editors, and runs an operator. It holds no device keys.
package main

import (
	"os"

	"github.com/airdress/airdress/internal/cli/client"
)

func main() { os.Exit(client.Main(os.Args)) }
