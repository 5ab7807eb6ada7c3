package client

import (
	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/ipc"
)

func subscriptionsCommand() *cli.Command {
	return common.Writing("subscriptions", "list the topics that this session follows, and why; follow or leave some", nil, []cli.Flag{
		&cli.GenericFlag{Name: "follow", Value: &list{}, Usage: "follow these `TOPICS`"},
		&cli.GenericFlag{Name: "leave", Value: &list{}, Usage: "leave these `TOPICS`"},
	}, func(r *shell.Run) error {
		result, err := call(r, ipc.TeamSubscriptions, ipc.Subscribe{Dry: dry(r), Follow: listOf(r, "follow"), Leave: listOf(r, "leave")})
		if err != nil {
			return err
		}
		var rows [][]string
		for _, s := range result.Subscriptions {
			rows = append(rows, []string{s.Topic, string(s.Tie)})
		}
		return r.Table(result, "This session follows no topic.", []string{"TOPIC", "KIND"}, rows)
	})
}
