package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator"
	"github.com/airdress/airdress/operator/store/postgres"
)

func operatorCommands() *cli.Command {
	group := shell.Group("operator", "run the server, which sees only ciphertext",
		shell.Command("serve", "serve until stopped", nil, common.OperatorFlags(), serveOperator),
		shell.Command("invite", "print a one-time setup link for another airdress", nil, nil, asAdmin(invite)),
		shell.Command("features", "list each airdress's switches, or set them: agent_bus=off", []string{"[FEATURE=on|off...]"}, nil, asAdmin(features)),
		backupCommand(), restoreCommand(), registryCommands(),
		shell.Command("migrate", "move a stopped operator from --data-dir to --database", nil, nil, migrateOperator),
	)
	group.Flags = []cli.Flag{common.DataDir(), databaseFlag()}
	return group
}

const setupAdvice = "Create an airdress on the machine that will be your phone:\n  airdress-agent phone init --name home '%s'"

func serveOperator(r *shell.Run) (err error) {
	dir, db, err := operatorData(r, postgres.Open)
	if err != nil {
		return err
	}
	o, listener, err := common.StartOperator(r, dir, db)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, common.StopOperator(r, o)) }()
	defer common.Headroom()()
	link, err := o.FirstSetupLink()
	if err != nil {
		return err
	}
	ready, text := map[string]any{"url": listener.URL}, "Serving at "+listener.URL
	if listener.Monitoring != nil {
		metrics := "http://" + listener.Monitoring.Addr().String() + "/metrics"
		ready["metrics"], text = metrics, text+"\nMetrics are at "+metrics
	}
	if link != "" {
		ready["setup_link"], text = link, text+"\n"+fmt.Sprintf(setupAdvice, link)
	}
	r.LogLifecycle()
	r.Log.Info("serving", "url", listener.URL, "listen", listener.Addr().String(), "data", cmp.Or(dir, "PostgreSQL"), "release", shell.Version())
	if err = r.Event("ready", ready, "%s", text); err == nil {
		<-r.Done()
	}
	return err
}

func asAdmin(run func(*shell.Run, *operator.Admin) error) func(*shell.Run) error {
	return func(r *shell.Run) error {
		admin, err := openAdmin(r)
		if err != nil {
			return err
		}
		return errors.Join(run(r, admin), admin.Close())
	}
}

func invite(r *shell.Run, admin *operator.Admin) error {
	link, err := admin.Invite()
	if err != nil {
		return err
	}
	return r.Print(map[string]string{"setup_link": link}, setupAdvice, link)
}

// parseSwitches reads "NAME=on" and "NAME on" alike.
func parseSwitches(args []string) (map[protocol.Feature]bool, error) {
	words := strings.Fields(strings.NewReplacer("=", " ", ",", " ", "-", "_").Replace(strings.ToLower(strings.Join(args, " "))))
	wanted := map[protocol.Feature]bool{}
	for pair := range slices.Chunk(words, 2) {
		on, known := protocol.ParseSwitch(pair[len(pair)-1])
		if !known || !slices.Contains(protocol.AllFeatures(), protocol.Feature(pair[0])) {
			return nil, fault.New(fault.Usage, "%q is not a feature and its setting", strings.Join(pair, "=")).
				WithHint("write NAME=on or NAME=off, where NAME is one of %v", protocol.AllFeatures())
		}
		wanted[protocol.Feature(pair[0])] = on
	}
	return wanted, nil
}

func features(r *shell.Run, admin *operator.Admin) error {
	wanted, err := parseSwitches(r.Args().Slice())
	if err != nil {
		return err
	}
	found, err := admin.Find(r.Airdress)
	if err == nil && len(wanted) > 0 {
		if len(found) != 1 {
			return fault.New(fault.Usage, "a switch belongs to one airdress, and %d match", len(found)).
				WithHint("name it with -A; `airdress operator features` lists names and fingerprints")
		}
		if err = admin.Switch(found[0].Root, wanted); err == nil {
			found, err = admin.Find(r.Airdress)
		}
	}
	if err != nil {
		return err
	}
	header, listed := []string{"AIRDRESS", "FINGERPRINT"}, []map[string]any{}
	for _, feature := range protocol.AllFeatures() {
		header = append(header, strings.ToUpper(string(feature)))
	}
	var rows [][]string
	for _, airdress := range found {
		row, one := []string{airdress.Name, airdress.Root.String()[:16]}, map[string]any{"name": airdress.Name, "fingerprint": airdress.Root}
		for _, feature := range protocol.AllFeatures() {
			on := airdress.Off.Require(feature) == nil
			row, one[string(feature)] = append(row, map[bool]string{true: "on", false: "off"}[on]), on
		}
		rows, listed = append(rows, row), append(listed, one)
	}
	return r.Table(map[string]any{"airdresses": listed}, "This operator has no airdress yet.", header, rows)
}
