package operator

import (
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// asker is whom a request counts against: the device if the roster knows it, or else the sign-in.
func (c call) asker() protocol.ID {
	if c.roster.Device(c.device) != nil {
		return c.device
	}
	return protocol.ID(c.token[:len(protocol.ID{})])
}

func (c call) ask(signed protocol.SignedRequest) (none protocol.None, err error) {
	request, err := c.roster.OpenRequest(signed)
	if err != nil {
		return none, err
	}
	if repeat, err := c.q.Request(c.Key, c.now, request.Code); err != nil || repeat != nil {
		return none, err
	}
	if err := c.Off.Require(protocol.AgentDevices); err != nil {
		return none, err
	}
	if err := c.roster.Grantable(request, c.now); err != nil {
		return none, err
	}
	switch {
	case request.Kind == roster.Assignment:
		err = c.checkAssignable(request, c.device)
	case request.Device != c.device:
		err = fault.New(fault.Refused, "a device asks only for itself")
	case request.Kind.OfAIRC():
		err = c.checkAIRC(request)
	default:
		err = c.checkSubject(request)
	}
	if err != nil {
		return none, err
	}
	if err := c.checkRoomToAsk(); err != nil || c.trial {
		return none, err
	}
	_, err = c.withdrawAll(func(r store.Request) bool {
		// A request replaces its like, but a device's prompts wait side by side.
		return r.Kind == request.Kind && r.Kind != roster.Permission && r.Device == request.Device && r.Log == request.Log()
	})
	if err == nil && request.Kind.Admits() {
		err = c.q.TieSignIn(c.Key, c.device, c.token)
	}
	if err != nil {
		return none, err
	}
	c.requestsChanged = true
	c.concernPhones(c.device)
	return none, c.q.AddRequest(c.Key, &store.Request{
		FiledRequest: protocol.FiledRequest{Request: signed, State: protocol.Open, Filed: c.now},
		Code:         request.Code, Kind: request.Kind, Device: request.Device, Log: request.Log(),
		Asker: c.asker(), Expires: request.Expires,
	})
}

// checkRoomToAsk refuses a caller that has its limit of open requests.
func (c call) checkRoomToAsk() error {
	open, err := c.q.OpenRequests(c.Key, c.now)
	if err == nil && len(slices.DeleteFunc(open, func(r store.Request) bool { return r.Asker != c.asker() })) >= protocol.MaxOpenRequests {
		return fault.New(fault.LimitReached, "%d requests from here are waiting for a phone already", protocol.MaxOpenRequests).
			WithHint("answer them first; `airdress-agent phone requests` lists them")
	}
	return err
}

func (c call) requests(of protocol.Selection) (filed []protocol.FiledRequest, err error) {
	var found []store.Request
	switch {
	case of.Code != protocol.Code{}:
		one, err := c.request(of.Code)
		if err != nil {
			return nil, err
		}
		found = append(found, *one)
	case of.Device != protocol.ID{}:
		found, err = c.q.RequestsAbout(c.Key, c.now, of.Device)
	default:
		found, err = c.q.OpenRequests(c.Key, c.now)
	}
	// The oldest come first, so a list that is cut to fit a frame still drains.
	size := 0
	for _, request := range found {
		if size += len(request.Request.Body); size > protocol.MaxFrame/2 {
			break
		}
		filed = append(filed, request.FiledRequest)
	}
	return filed, err
}

func (s *space) request(code protocol.Code) (*store.Request, error) {
	request, err := s.q.Request(s.Key, s.now, code)
	if err == nil && request == nil {
		return nil, fault.New(fault.NotFound, "no request has the code %s", code).
			WithHint("compare it with what the asking machine shows, and with `airdress-agent phone requests`")
	}
	return request, err
}

func (c call) withdraw(code protocol.Code) (protocol.None, error) {
	request, err := c.request(code)
	if err == nil && request.Asker != c.asker() && request.Device != c.device {
		err = fault.New(fault.Refused, "only whoever asked may withdraw a request")
	}
	if err != nil {
		return protocol.None{}, err
	}
	return protocol.None{}, c.close(request, protocol.Withdrawn)
}

func (c call) decline(code protocol.Code) (protocol.None, error) {
	request, err := c.request(code)
	if err != nil || c.trial && request.State == protocol.Open {
		return protocol.None{}, err
	}
	return protocol.None{}, c.close(request, protocol.Declined)
}

// close answers a request once. Giving the same answer again changes nothing.
func (s *space) close(request *store.Request, state protocol.RequestState) error {
	switch request.State {
	case state:
		return nil
	case protocol.Open:
		s.requestsChanged = true
		if request.Kind == roster.PhoneJoin && state != protocol.Approved && s.roster.Device(request.Device) == nil {
			if err := s.q.DropKeyPackages(s.Key, request.Device); err != nil {
				return err
			}
		}
		if request.Kind == roster.AIRCGuest && state != protocol.Approved {
			if err := s.q.DropWaitingGuest(request.Code); err != nil {
				return err
			}
		}
		return s.q.SetRequestState(s.Key, request.Code, state)
	default:
		return roster.Closed(request.Code, request.State)
	}
}

// withdrawAll closes the open requests that match, and returns them.
func (s *space) withdrawAll(matches func(store.Request) bool) ([]store.Request, error) {
	open, err := s.q.OpenRequests(s.Key, s.now)
	open = slices.DeleteFunc(open, func(r store.Request) bool { return !matches(r) })
	for i := 0; err == nil && i < len(open); i++ {
		err = s.close(&open[i], protocol.Withdrawn)
	}
	return open, err
}

// granting checks that the request that an item answers, if any, is open and
// fits the item. It returns the step that marks it approved.
func (s *space) granting(h *protocol.Header, fits func(*store.Request) bool) (func() error, error) {
	if h.Answers == (protocol.Code{}) {
		return func() error { return nil }, nil
	}
	request, err := s.request(h.Answers)
	switch {
	case err != nil:
		return nil, err
	case request.State != protocol.Open:
		return nil, roster.Closed(request.Code, request.State)
	case !s.roster.IsPhone(h.Device) || !fits(request):
		return nil, fault.New(fault.Refused, "the item does not grant request %s", request.Code)
	}
	return func() error { return s.close(request, protocol.Approved) }, nil
}
