package seat

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
)

var animals = strings.Fields(`alpaca badger beaver bison bobcat camel caribou cheetah condor cougar coyote crane cricket dingo dolphin
	donkey eagle egret elk falcon ferret finch fox gazelle gecko gibbon goose grouse hare hawk heron hornet ibex ibis iguana impala
	jackal jaguar kestrel kiwi koala lemur leopard lion llama lynx magpie marmot marten mink mole moose moth newt ocelot octopus orca
	oriole osprey otter owl panda parrot pelican penguin pika plover puffin puma quail rabbit raven robin salmon seal shrew sloth
	sparrow squid stoat stork swan swift tapir tern tiger toucan trout turtle vole walrus weasel whale wolf wombat wren yak zebra`)

// nameFor returns a project's n-th name on a machine, such as api-otter.
func nameFor(host, project string, n int) string {
	const longestStem = 20
	stem := bus.SessionNameFrom(filepath.Base(project))
	sum := protocol.Sum("seat", []byte(host+"\x00"+project))
	name := strings.TrimRight(stem[:min(len(stem), longestStem)], "-") + "-" + animals[(int(sum[0])<<8+int(sum[1])+n)%len(animals)]
	if n >= len(animals) {
		name += strconv.Itoa(1 + n/len(animals))
	}
	return name
}
