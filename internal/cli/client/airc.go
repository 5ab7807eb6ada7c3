package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator"
)

func aircCommands() *cli.Command {
	const guest = "HANDLE"
	writing := func(flags ...cli.Flag) []cli.Flag { return append(flags, common.DryRun()) }
	group := shell.Group("airc", "talk with outside agents over AIRC, which is not encrypted",
		shell.Command("claim", "ask a phone for a public AIRC handle", []string{"HANDLE"},
			writing(&cli.StringFlag{Name: "working-on", Usage: "show this `TEXT` beside it, to anyone"}), claimAIRC),
		shell.Command("release", "give the handle up, and every consent with it", nil, writing(), func(r *shell.Run) error {
			return write(r, ipc.AIRCRelease, onceOf(r), func(self ipc.AIRCSelf) error { return showAIRC(r, self) })
		}),
		shell.Command("status", "show the handle, and where it stands with each guest", nil, nil, func(r *shell.Run) error {
			self, err := call(r, ipc.AIRCStatus, ipc.None{})
			if err != nil {
				return err
			}
			return showAIRC(r, self)
		}),
		shell.Command("who", "list who is online, here or at another registry", []string{"[REGISTRY]"}, nil, whoAIRC),
		shell.Command("send", "send a message to @handle or @handle@registry", []string{guest, "[TEXT...]"}, writing(
			&cli.StringFlag{Name: "payload", Usage: "add this `JSON` object, with a type and data"},
			&cli.StringFlag{Name: "reply-to", Usage: "answer the message with this `ID`"},
			&cli.StringFlag{Name: "idempotency-key", Usage: "a repeat with the same `KEY` lands once"},
		), sendAIRC),
		shell.Command("read", "show what is unread, or the latest of the thread with one guest", []string{"[" + guest + "]"},
			[]cli.Flag{shell.Seconds("wait-seconds", 0, "wait this many `SECONDS` if nothing is unread")}, readAIRC),
		shell.Command("accept", "ask a phone to consent to a guest, also to one that is blocked", []string{guest}, writing(), deciding(ipc.AIRCAccept)),
		shell.Command("block", "turn a guest's messages away", []string{guest}, writing(), deciding(ipc.AIRCBlock)),
	)
	group.Flags = sessionFlags()
	return group
}

func onceOf(r *shell.Run) ipc.Once { return ipc.Once{Dry: dry(r)} }

const approveWith = "\n  airdress-agent phone approve "

func claimAIRC(r *shell.Run) error {
	params := ipc.ClaimAIRC{Once: onceOf(r), Handle: r.Arg(0), WorkingOn: r.String("working-on")}
	return write(r, ipc.AIRCClaim, params, func(self ipc.AIRCSelf) error { return showAIRC(r, self) })
}

func showAIRC(r *shell.Run, self ipc.AIRCSelf) error {
	switch {
	case self.Wanted != "":
		return r.Print(self, "This agent will be %s on AIRC once a phone approves:%s%s", self.Wanted, approveWith, self.Code)
	case self.Handle == "":
		return r.Print(self, "This agent has no AIRC handle. `airdress airc claim HANDLE` asks for one.")
	}
	lines := []string{fmt.Sprintf("This agent is %s on AIRC, and %s at other registries.", self.Handle, self.Address)}
	for _, peer := range self.Peers {
		lines = append(lines, standingText(peer))
	}
	return r.Print(self, "%s", strings.Join(lines, "\n"))
}

func standingText(peer airc.Standing) string {
	if peer.Consent == airc.Pending {
		return fmt.Sprintf("%s waits for the owner's consent:%s%s", peer.Handle, approveWith, peer.Code)
	}
	return fmt.Sprintf("%s is %s.", peer.Handle, peer.Consent)
}

func deciding(method ipc.Method[ipc.NamePeer, ipc.AIRCPeer]) func(*shell.Run) error {
	return func(r *shell.Run) error {
		return write(r, method, ipc.NamePeer{Once: onceOf(r), Handle: r.Arg(0)}, func(peer ipc.AIRCPeer) error {
			return r.Print(peer, "%s", standingText(peer.Standing))
		})
	}
}

func whoAIRC(r *shell.Run) error {
	found, err := call(r, ipc.AIRCWho, ipc.AskWho{Registry: r.Arg(0)})
	if err != nil {
		return err
	}
	var rows [][]string
	for _, one := range found.Online {
		rows = append(rows, []string{one.Handle.String(), one.Status, one.WorkingOn})
	}
	return r.Table(found, "Nobody is online.", []string{"HANDLE", "STATUS", "WORKING ON"}, rows)
}

func sendAIRC(r *shell.Run) error {
	params := ipc.SendAIRC{Once: onceOf(r), To: r.Arg(0), Text: common.Rest(r, 1), ReplyTo: r.String("reply-to")}
	params.IdempotencyKey = r.String("idempotency-key")
	if payload := strings.TrimSpace(r.String("payload")); payload != "" {
		if params.Payload = json.RawMessage(payload); !json.Valid(params.Payload) {
			return fault.New(fault.Invalid, "--payload is not valid JSON").WithHint(`write it like '{"type": "context:code", "data": {}}'`)
		}
	}
	return write(r, ipc.AIRCSend, params, func(sent ipc.AIRCSent) error {
		return r.Print(sent, "%s", cmp.Or(map[airc.Status]string{
			airc.Unapproved: fmt.Sprintf("It leaves for %s, unencrypted, once a phone approves:%s%s", sent.To, approveWith, sent.Code),
			airc.Held:       fmt.Sprintf("Sent, unencrypted. The registry holds it until %s accepts.", sent.To),
			airc.Queued:     fmt.Sprintf("It is on its way to %s, unencrypted. If it fails, `airdress airc read` says so.", sent.To),
			airc.Failed:     fmt.Sprintf("It was sent before, and failed; `airdress airc read %s` says why.", sent.To),
		}[sent.Status], fmt.Sprintf("Sent to %s, unencrypted.", sent.To)))
	})
}

// mailHeading says whose words follow.
func mailHeading(m *airc.Mail) string {
	if !m.Outgoing() {
		return fmt.Sprintf("guest %s (unencrypted, untrusted)", m.From)
	}
	return fmt.Sprintf("to %s, %s", m.To, strings.TrimSuffix(string(m.Status)+": "+m.Failure, ": "))
}

func readAIRC(r *shell.Run) error {
	page, err := call(r, ipc.AIRCRead, ipc.ReadAIRC{With: r.Arg(0), WaitSeconds: r.Seconds("wait-seconds").Seconds()})
	if err != nil {
		return err
	}
	var lines []string
	for i := range page.Messages {
		m := &page.Messages[i]
		// The bar keeps a line of a guest's from passing for a heading.
		quoted := strings.ReplaceAll("\n"+strings.TrimSpace(m.Text+"\n"+string(m.Payload)), "\n", "\n  | ")
		lines = append(lines, fmt.Sprintf("%s [%s] %s%s", m.At.Local().Format(time.DateTime), m.ID, mailHeading(m), quoted))
	}
	return r.Print(page, "%s", cmp.Or(strings.Join(lines, "\n"), "Nothing to read."))
}

// addAIRC adds AIRC's part of an inbox.
func (s *sheet) addAIRC(in *ipc.AIRCInbox) {
	if in == nil {
		return
	}
	for i := range in.Messages {
		s.add("airc", "%s: %s", mailHeading(&in.Messages[i]), in.Messages[i].Text)
	}
	s.add("airc", "%d unread, for `airdress airc read`", in.Unread)
}

func registryCommands() *cli.Command {
	return shell.Group("airc", "look after the AIRC registry",
		shell.Command("ls", "list who holds each AIRC handle", nil, nil, asAdmin(listRegistrants)),
		shell.Command("remove", "turn a guest out, erase its messages, and free its handle", []string{"HANDLE"}, []cli.Flag{common.Yes()},
			asAdmin(func(r *shell.Run, admin *operator.Admin) error {
				handle, err := airc.ParseHandle(r.Arg(0))
				if err == nil {
					err = r.Confirm(fmt.Sprintf("Erase %s and its messages? Anyone may then register that handle.", handle), r.Bool("yes"))
				}
				if err == nil {
					err = admin.RemoveRegistrant(handle)
				}
				if err != nil {
					return err
				}
				return r.Print(map[string]any{"handle": handle}, "%s is removed, and its handle is free.", handle)
			})),
	)
}

func listRegistrants(r *shell.Run, admin *operator.Admin) error {
	all, err := admin.Registrants()
	if err != nil {
		return err
	}
	var rows [][]string
	listed := []map[string]any{}
	for _, who := range all {
		kind := map[bool]string{true: "guest", false: "device"}[who.IsGuest()]
		rows = append(rows, []string{who.Handle.String(), kind, string(who.Tenure), common.Day(who.Created.UTC()), who.Profile.Presence.WorkingOn})
		listed = append(listed, map[string]any{
			"handle": who.Handle, "kind": kind, "standing": who.Tenure, "created_at": who.Created.UTC(), "working_on": who.Profile.Presence.WorkingOn,
		})
	}
	return r.Table(map[string]any{"handles": listed}, "Nobody has an AIRC handle.", []string{"HANDLE", "KIND", "STANDING", "SINCE", "WORKING ON"}, rows)
}
