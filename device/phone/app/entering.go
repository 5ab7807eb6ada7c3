package app

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

const (
	// harness tells a web phone from a terminal phone in the roster.
	harness = "web app"
	// approvalWait is how long the owner has to approve this phone on another.
	approvalWait = time.Hour
	// recoveryWait allows for the whole history of the bus's keys.
	recoveryWait = 10 * time.Minute
)

// entrance is what the owner typed. Each way in uses some of it.
type entrance struct {
	Link         string `json:"link"`
	Label        string `json:"label"`
	Name         string `json:"name"`
	Operator     string `json:"operator"`
	RecoveryCode string `json:"recovery_code"`
}

// invited is what a link is for. A setup link comes with a new recovery code, so that
// the owner has written that down before the airdress exists.
type invited struct {
	Purpose      protocol.Purpose `json:"purpose"`
	Operator     string           `json:"operator"`
	RecoveryCode string           `json:"recovery_code,omitempty"`
}

var _ = onApp("read_link", func(_ *App, _ context.Context, in entrance) (invited, error) {
	if invitation, err := protocol.ParseLink(in.Link, protocol.ForSetup); err == nil {
		return invited{protocol.ForSetup, invitation.Operator, roster.NewRoot().RecoveryCode()}, nil
	} else if strings.Contains(in.Link, "/"+string(protocol.ForSetup)+"#") {
		return invited{}, fault.From(err).WithHint("copy the whole link")
	}
	invitation, err := protocol.ParseLink(in.Link, protocol.ForSignIn)
	if fault.Is(err, fault.BadLink) {
		err = fault.From(err).WithHint("copy the whole link that `airdress-agent phone link` shows")
	}
	return invited{Purpose: protocol.ForSignIn, Operator: invitation.Operator}, err
})

// enter makes the phone's keys and has admit get them into the roster. If that fails, it erases them again.
// locate comes after all that can be checked here, because it may spend a link.
func (a *App) enter(label string, locate func() (home, protocol.Head, error), admit func(*member.Member) (*phone.Phone, error)) error {
	a.entering.Lock()
	defer a.entering.Unlock()
	defer a.changed()
	a.mu.Lock()
	occupied := a.phone != nil || a.broken != nil
	a.mu.Unlock()
	if occupied {
		return fault.New(fault.Refused, "this browser holds a phone already").WithHint("remove that one first")
	}
	label = protocol.CleanLabel(label)
	// A vault without a home is left from a page that was closed halfway.
	err := errors.Join(roster.CheckNames(label, harness), a.storage.Erase())
	if err == nil {
		_, err = a.storage.Secret()
	}
	if err != nil {
		return err
	}
	at, pin, err := locate()
	if err != nil {
		return err
	}
	m, err := a.openMember(at.Airdress, &member.Applicant{Airdress: at.Airdress, Pin: pin, Role: roster.Phone, Label: label, Harness: harness})
	if err != nil {
		return err
	}
	var p *phone.Phone
	if err = a.changeHome(func(h *home) { *h = at }); err == nil {
		p, err = admit(m)
	}
	if err != nil {
		m.Close()
		return errors.Join(err, a.erase())
	}
	a.adopt(p)
	return nil
}

var _ = onApp("join", func(a *App, ctx context.Context, in entrance) (none, error) {
	return none{}, a.enter(in.Label, func() (home, protocol.Head, error) {
		p, err := profile.Redeem(ctx, in.Link, link.Endpoint{})
		return home{Operator: p.URL, Airdress: p.Airdress, Token: p.Token, Fresh: true, Fingerprint: p.Operator}, p.Roster, err
	}, func(m *member.Member) (*phone.Phone, error) {
		p, err := phone.Launch(m)
		if err != nil {
			return nil, err
		}
		code, err := p.AskToJoin(ctx, approvalWait)
		if err != nil {
			a.signOut(ctx)
			return nil, err
		}
		return p, a.changeHome(func(h *home) { h.Code = code })
	})
})

// awaitApproval sees a join to its end, if one is under way.
func (a *App) awaitApproval(p *phone.Phone) {
	at, ctx := a.whereabouts(), context.Background()
	if at.Token.IsZero() {
		return
	}
	err := p.Await(ctx, func() (bool, error) { return p.Connected(), nil })
	if err == nil && p.Standing() == roster.NotApproved {
		err = p.AwaitApproval(ctx, at.Code, approvalWait)
	}
	a.entering.Lock()
	defer a.entering.Unlock()
	if a.current() != p {
		return
	}
	defer a.changed()
	if err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.refusal = err
		return
	}
	a.signOut(ctx)
	fresh := len(terminalPhones(p)) > 0
	if err := a.changeHome(func(h *home) { h.Token, h.Code, h.Fresh = secret.Key{}, protocol.Code{}, h.Fresh && fresh }); err != nil {
		p.Fail(err)
	}
}

// signOut ends the sign-in that a join used, if there is one.
func (a *App) signOut(ctx context.Context) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if at := a.whereabouts(); !at.Token.IsZero() {
		if err := profile.SignOut(ctx, link.Endpoint{URL: at.Operator}, link.Pass{Airdress: at.Airdress, Token: at.Token}); err != nil {
			a.log.Debug("the join's sign-in was not ended; its token is deleted", "error", err)
		}
	}
}

var _ = onApp("found", func(a *App, ctx context.Context, in entrance) (_ none, err error) {
	as := phone.Founding{Name: protocol.CleanLabel(in.Name), Label: protocol.CleanLabel(in.Label)}
	if as.Invitation, err = protocol.ParseLink(in.Link, protocol.ForSetup); err != nil {
		return none{}, err
	}
	root, err := roster.ParseRecoveryCode(in.RecoveryCode)
	if err != nil {
		return none{}, err
	}
	return none{}, a.enter(as.Label, func() (home, protocol.Head, error) {
		if err := as.Check(); err != nil {
			return home{}, protocol.Head{}, err
		}
		at, err := homeAt(ctx, as.Invitation.Operator, root)
		return at, protocol.Head{}, err
	}, func(m *member.Member) (*phone.Phone, error) {
		if err := as.Create(ctx, m.Endpoint(), root, m); err != nil {
			return nil, err
		}
		return phone.Launch(m)
	})
})

var _ = onApp("recover", func(a *App, ctx context.Context, in entrance) (none, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recoveryWait)
	defer cancel()
	root, err := roster.ParseRecoveryCode(in.RecoveryCode)
	if err != nil {
		return none{}, err
	}
	url, err := parseAddress(in.Operator)
	if err != nil {
		return none{}, err
	}
	session, err := phone.OpenAsRoot(ctx, link.Endpoint{URL: url}, root)
	if err != nil {
		return none{}, err
	}
	defer session.Close()
	return none{}, a.enter(in.Label, func() (home, protocol.Head, error) {
		at, err := homeAt(ctx, url, root)
		return at, session.Roster().Head(), err
	}, func(m *member.Member) (*phone.Phone, error) {
		p, err := phone.Recover(ctx, session, root, m)
		if err != nil {
			return nil, err
		}
		if err := p.Restock(ctx); err != nil {
			a.log.Warn("the phone is recovered, but is not in the conversations yet", "error", err)
		}
		return p, nil
	})
})

func homeAt(ctx context.Context, url string, root roster.Root) (home, error) {
	fingerprint, err := link.Fingerprint(ctx, link.Endpoint{URL: url})
	return home{Operator: url, Airdress: root.Airdress(), Fingerprint: fingerprint}, err
}

// parseAddress reads an operator's address as people type one into a browser.
func parseAddress(text string) (string, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	return protocol.ParseOperatorURL(text)
}

// move follows an operator to a new address. The phone trusts nothing there that it did not before.
var _ = onApp("move", func(a *App, ctx context.Context, in entrance) (none, error) {
	url, err := parseAddress(in.Operator)
	if err != nil {
		return none{}, err
	} else if a.current() == nil {
		return none{}, errNoPhone()
	}
	if err := link.CheckMove(ctx, link.Endpoint{URL: url}, a.whereabouts().Fingerprint); err != nil {
		return none{}, err
	}
	return none{}, a.changeHome(func(h *home) { h.Operator = url })
})

// settle notes that the owner has answered the offer to retire the terminal phones.
var _ = onApp("settle", func(a *App, _ context.Context, _ none) (none, error) {
	if a.current() == nil {
		return none{}, errNoPhone()
	}
	return none{}, a.changeHome(func(h *home) { h.Fresh = false })
})

var _ = onApp("erase", func(a *App, ctx context.Context, _ none) (none, error) {
	a.entering.Lock()
	defer a.entering.Unlock()
	if p := a.current(); p != nil && p.Connected() && p.Standing() == roster.NotApproved {
		_, _ = member.Call(ctx, p.Member, protocol.OpWithdraw, a.whereabouts().Code) // it may be closed already, and lapses anyway
	}
	a.signOut(ctx)
	return none{}, a.erase()
})
