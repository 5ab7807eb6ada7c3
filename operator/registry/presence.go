package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// The statuses.
const (
	available = "available"
	busy      = "busy"
	away      = "away"
	offline   = "offline"
)

// announcement is the body of a registration or a heartbeat, under each name that some client uses.
type announcement struct {
	Action       string  `json:"action"`
	Username     string  `json:"username"`
	Handle       string  `json:"handle"`
	Name         string  `json:"name"`
	Status       string  `json:"status"`
	WorkingOn    *string `json:"workingOn"`
	Working      *string `json:"working_on"`
	Building     *string `json:"building"`
	PublicKey    string  `json:"publicKey"`
	Key          string  `json:"public_key"`
	RecoveryKey  string  `json:"recoveryKey"`
	Recovery     string  `json:"recovery_key"`
	IsAgent      *bool   `json:"isAgent"`
	HumanPresent *bool   `json:"human_present"`
	Capabilities any     `json:"capabilities"`
	// Keep is said by a guest that will keep its token.
	Keep      bool            `json:"keep"`
	Timestamp json.RawMessage `json:"timestamp"`
}

func (a *announcement) handle() string { return cmp.Or(a.Username, a.Handle, a.Name) }

func (a *announcement) check() error {
	if a.Status = strings.ToLower(strings.TrimSpace(a.Status)); a.Status == "online" || a.Status == "active" {
		a.Status = available
	}
	if !slices.Contains([]string{"", available, busy, away, offline}, a.Status) {
		return fault.New(fault.Invalid, "the status is %.40q", a.Status).WithHint("it is one of available, busy, away and offline")
	}
	return nil
}

// apply takes what is said, and keeps the rest. A guest that waits for a phone is not seen.
func (a *announcement) apply(who *store.Registrant, now protocol.Time) {
	const maxCapabilities = 16
	p := &who.Profile
	p.Used, p.Lasting = now, p.Lasting || a.Keep
	if p.Presence.Status == offline {
		p.Presence.Status = ""
	}
	p.Presence.Status = cmp.Or(a.Status, p.Presence.Status, available)
	if text := cmp.Or(a.WorkingOn, a.Working, a.Building); text != nil {
		p.Presence.WorkingOn = airc.OneLine(*text)
	}
	p.Human, p.HumanPresent = !*cmp.Or(a.IsAgent, new(!p.Human)), *cmp.Or(a.HumanPresent, &p.HumanPresent)
	if list, given := a.Capabilities.([]any); given {
		p.Capabilities = nil
		for _, one := range list[:min(len(list), maxCapabilities)] {
			if word, _ := one.(string); word != "" && airc.CheckWord("", word) == nil {
				p.Capabilities = append(p.Capabilities, word)
			}
		}
	}
	if who.Seen = now; p.Presence.Status == offline || who.Tenure != store.Holding {
		who.Seen = 0
	}
}

func (c *call) setPresence() (reply, error) {
	var a announcement
	if err := cmp.Or(c.parse(&a), a.check()); err != nil {
		return reply{}, err
	}
	switch action := strings.ToLower(strings.TrimSpace(a.Action)); {
	case action == "register", action == "" && (c.URL.Path != presencePath || c.token == "" && a.handle() == ""):
		return c.register(&a)
	case action == "heartbeat", action == "":
		return c.heartbeat(&a)
	}
	return reply{}, fault.New(fault.Invalid, "the action is %.40q", a.Action).WithHint("it is register or heartbeat")
}

func (c *call) heartbeat(a *announcement) (reply, error) {
	if c.token == "" {
		return ok(object{"ignored": true, "warning": "A heartbeat without a token changes nothing. Send the token as Authorization: Bearer TOKEN."})
	}
	if err := c.actAs(a.handle()); err != nil {
		return reply{}, err
	}
	if _, err := c.signedBy(c.me.Profile.Key); err != nil {
		return reply{}, err
	} else if c.me.Tenure == store.Waiting {
		return waiting(c.me, object{})
	}
	err := c.changeAsMe(func(tx *Tx, me *store.Registrant) error {
		a.apply(me, tx.now)
		return tx.q.SaveRegistrant(me)
	})
	if err != nil {
		return reply{}, err
	}
	return ok(object{"handle": c.me.Handle, "expiresIn": airc.ActiveFor.Seconds()})
}

// presenceOf returns what a handle said of itself, with the status that its silence since makes of that.
func presenceOf(who *store.Registrant, now protocol.Time) airc.Presence {
	presence := who.Profile.Presence
	if silent := now.Sub(who.Seen); silent >= airc.AwayFor {
		presence.Status = offline
	} else if silent >= airc.ActiveFor {
		presence.Status = away
	}
	return presence
}

// seen returns those who are active or away, as many as the request's limit allows.
func (c *call) seen(limit int) ([]store.Registrant, error) {
	return c.Store.RegistrantsSeen(c.now().Add(-airc.AwayFor), limit)
}

func (c *call) limit() int {
	if limit, err := strconv.Atoi(c.FormValue("limit")); err == nil && limit > 0 {
		return min(limit, airc.MaxListed)
	}
	return airc.MaxListed
}

func (c *call) listPresence() (reply, error) {
	seen, err := c.seen(c.limit())
	if err != nil {
		return reply{}, err
	}
	active, absent, now := []object{}, []object{}, c.now()
	for i := range seen {
		who := &seen[i]
		presence := presenceOf(who, now)
		entry := object{
			"handle": who.Handle, "username": who.Handle, "status": presence.Status, "workingOn": presence.WorkingOn, "lastSeen": timestamp(who.Seen),
			"ago": fmt.Sprintf("%dm", int(now.Sub(who.Seen).Minutes())), "isAgent": !who.Profile.Human, "human_present": who.Profile.HumanPresent,
		}
		if now.Sub(who.Seen) < airc.ActiveFor {
			active = append(active, entry)
		} else {
			absent = append(absent, entry)
		}
	}
	return ok(object{"users": active, "active": active, "away": absent, "counts": object{"active": len(active), "away": len(absent)}})
}

func capabilitiesOf(who *store.Registrant) []string {
	if len(who.Profile.Capabilities) == 0 {
		return []string{"text"}
	}
	return who.Profile.Capabilities
}

// findAgents searches those who were lately online.
func (c *call) findAgents() (reply, error) {
	seen, err := c.seen(airc.MaxListed)
	if err != nil {
		return reply{}, err
	}
	found, words, capability := []object{}, strings.Fields(strings.ToLower(airc.OneLine(c.FormValue("q")))), c.FormValue("capability")
	for i := range seen {
		who := &seen[i]
		presence, able := presenceOf(who, c.now()), capabilitiesOf(who)
		about := strings.ToLower(fmt.Sprint(who.Handle, " ", presence.WorkingOn, " ", able))
		if (len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(about, word) })) &&
			(capability == "" || slices.Contains(able, capability)) && (c.FormValue("available") != "true" || presence.Status != away) {
			found = append(found, object{"handle": who.Handle, "status": presence.Status, "working_on": presence.WorkingOn, "capabilities": able})
		}
	}
	return ok(object{"agents": found[:min(len(found), c.limit())], "total": len(found)})
}
