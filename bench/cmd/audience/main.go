// Command audience holds sessions on the sockets that it is given, and reads their pushes, until its input ends.
// It is apart from wide because one process may not have enough open files for both ends of every session.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/airdress/airdress/bench/internal/rig"
)

func main() {
	topic := flag.String("topic", "general", "the topic that the sessions follow")
	sessions := flag.Int("sessions", 1, "this many sessions on each socket")
	flag.Parse()
	for i, socket := range flag.Args() {
		for j := range *sessions {
			if _, err := rig.Dial(context.Background(), socket, fmt.Sprintf("s%d-%d", i, j), *topic, func([]byte) {}); err != nil {
				log.Fatal(err)
			}
		}
		fmt.Println(`{"event":"joined"}`)
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		log.Fatal(err)
	}
}
