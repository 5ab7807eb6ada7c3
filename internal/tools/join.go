package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
)

// OnboardingVariable gives `device join` the onboarding string where other users cannot see it, as they can a flag.
const OnboardingVariable = "AIRDRESS_ONBOARDING_STRING"

const paramOnboarding = "onboarding_string"

// joinParams are those of DeviceJoin. All but the last are the profile.
var joinParams = []Param{
	{Name: "project", Type: String, Help: "What you work on."},
	{Name: "role", Type: String, Help: "Your part in it."},
	{Name: "tools", Type: Strings, Help: "What you use."},
	{Name: "interests", Type: Strings, Help: "What you want to hear of."},
	{Name: "capabilities", Type: Strings, Help: "What you can do."},
	{Name: "notes", Type: String, Help: "Anything else for the owner."},
	{Name: paramOnboarding, Type: String, Help: "Only if the owner gave you one."},
}

// profileFlags returns the flags of `device join` that say what the tool's arguments do.
func profileFlags(arguments Arguments) (flags []string, err error) {
	for _, p := range joinParams {
		text := arguments.Text(p.Name)
		if list := []string{}; p.Type == Strings && json.Unmarshal(arguments[p.Name], &list) == nil {
			text = strings.Join(list, ",")
		}
		if err := protocol.CheckSize(p.Name, len(text), protocol.MaxProfile); err != nil {
			return nil, err
		} else if strings.ContainsRune(text, 0) {
			return nil, fault.New(fault.Invalid, "%s holds a zero byte", p.Name)
		}
		if text != "" && p.Name != paramOnboarding {
			flags = append(flags, "--"+p.Flag()+"="+text)
		}
	}
	return flags, nil
}

// joinDevice has airdress-agent ask for this machine's approval, and wait for it in the background.
func (c *Client) joinDevice(ctx context.Context, p profile.Profile, arguments Arguments) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	flags, err := profileFlags(arguments)
	if err != nil {
		return nil, err
	}
	if string(arguments[ParamDryRun]) == "true" {
		flags = append(flags, "--dry-run")
	}
	command, err := AgentCommand(c.config, p, append([]string{"join", "--harness=" + c.config.Harness}, flags...)...)
	if err != nil {
		return nil, err
	}
	if onboarding := arguments.Text(paramOnboarding); onboarding != "" {
		command.Env = append(command.Environ(), OnboardingVariable+"="+onboarding)
	}
	event, err := launch(ctx, c.config, command)
	if fault.Is(err, fault.NeedsConfirmation) {
		return nil, fault.New(fault.NeedsConfirmation, "this machine has no keyring, and only the owner can agree to a key in a file").
			WithHint("the owner runs `airdress-agent device join` in a terminal")
	}
	if WasDry(event) {
		return bytes.TrimSpace(event), nil
	}
	var joining struct {
		Code    string `json:"code,omitempty"`
		Pending bool   `json:"pending"`
		Next    string `json:"next"`
	}
	if err == nil {
		err = json.Unmarshal(event, &joining)
	}
	if joining.Pending, joining.Next = joining.Code != "", "this machine is approved already"; joining.Pending {
		joining.Next = "show the owner this code, to compare and approve on a phone within ten minutes; whoami then says approved"
	}
	return encode(joining), err
}
