package protocol

import "time"

// The calls with which a phone has itself woken by Web Push.
const (
	// OpPushSettings returns what a browser needs to subscribe, and whether it has.
	OpPushSettings Op[None, PushSettings] = "push_settings"
	// OpSubscribe replaces the caller's push endpoint. An empty one ends its pushes.
	OpSubscribe Op[string, None] = "push_subscribe"
)

// PushRest is the least time between two pushes to one phone. All that happens meanwhile makes one push.
const PushRest = 5 * time.Second

// PushSettings is the operator's side of a phone's subscription.
type PushSettings struct {
	// Key is the operator's public VAPID key, which never changes.
	Key      []byte `cbor:"1,keyasint" json:"key"`
	Endpoint string `cbor:"2,keyasint,omitempty" json:"endpoint"`
}
