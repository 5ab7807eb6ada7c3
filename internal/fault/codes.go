package fault

// Code names a fault for scripts.
type Code string

// The codes. docs/commands.md says what each means.
const (
	Internal             Code = "internal"
	Usage                Code = "usage"
	Invalid              Code = "invalid_argument"
	BadLink              Code = "bad_link"
	TooLarge             Code = "too_large"
	NotFound             Code = "not_found"
	Refused              Code = "refused"
	Declined             Code = "declined"
	NotEnabled           Code = "not_enabled"
	NotAssigned          Code = "not_assigned"
	LimitReached         Code = "limit_reached"
	Unverified           Code = "unverified"
	OperatorDishonest    Code = "operator_dishonest"
	ClockWrong           Code = "clock_wrong"
	VersionMismatch      Code = "version_mismatch"
	KeyringAbsent        Code = "keyring_absent"
	KeyringLocked        Code = "keyring_locked"
	KeyringUnavailable   Code = "keyring_unavailable"
	KeyMissing           Code = "key_missing"
	WrongPassphrase      Code = "wrong_passphrase"
	NotSignedIn          Code = "not_signed_in"
	NotApproved          Code = "not_approved"
	Expired              Code = "expired"
	Revoked              Code = "revoked"
	PendingAdd           Code = "pending_add"
	Unreachable          Code = "unreachable"
	OutcomeUnknown       Code = "outcome_unknown"
	EpochStale           Code = "epoch_stale"
	RosterStale          Code = "roster_stale"
	CounterStale         Code = "counter_stale"
	IdempotencyConflict  Code = "idempotency_conflict"
	AnswerConflict       Code = "answer_conflict"
	NeedsConfirmation    Code = "needs_confirmation"
	FencingStale         Code = "fencing_stale"
	ClaimConflict        Code = "claim_conflict"
	StateVersionConflict Code = "state_version_conflict"
	NoSessionNamed       Code = "no_session_named"
	SessionNameAmbiguous Code = "session_name_ambiguous"
	SignatureRequired    Code = "signature_required"
	Suspended            Code = "suspended"
	HandleConflict       Code = "handle_conflict"
	ContactStopped       Code = "contact_stopped"
	OnboardingRequired   Code = "onboarding_required"
	SecretDetected       Code = "secret_detected"
	Restricted           Code = "restricted"
)

// Exit statuses.
const (
	exitInternal = 1 + iota
	exitUsage
	exitRefused
	exitNeedsApproval
	exitUnreachable
	exitConflict
	exitNeedsConfirmation
)

var codes = map[Code]struct {
	exit int
	hint string
}{
	Internal:             {exitInternal, "run the command again with -v to see its log"},
	Usage:                {exitUsage, "add --help to see what the command takes"},
	Invalid:              {exitUsage, "correct the value and try again"},
	BadLink:              {exitUsage, "copy the whole link and put it in quotes"},
	TooLarge:             {exitRefused, "send less, or put the content in a file and send its path"},
	NotFound:             {exitRefused, "check the name and try again"},
	Refused:              {exitRefused, "see `airdress-agent device status` for what this machine may do"},
	Declined:             {exitRefused, "ask again with `airdress-agent device join`"},
	NotEnabled:           {exitRefused, "whoever runs the operator can switch it on with `airdress operator features`"},
	NotAssigned:          {exitRefused, "the owner can assign it with `airdress chat assign CONVERSATION DEVICE`"},
	LimitReached:         {exitRefused, "see the limits in docs/protocol.md"},
	Unverified:           {exitRefused, "do not trust this item; see docs/security.md"},
	OperatorDishonest:    {exitRefused, "stop relying on this operator and see docs/security.md"},
	ClockWrong:           {exitRefused, "set both clocks right, then try again"},
	VersionMismatch:      {exitRefused, "install the same release of airdress on both sides"},
	KeyringAbsent:        {exitRefused, "start a keyring service, or keep the key in a file with --keystore file"},
	KeyringLocked:        {exitRefused, "unlock the keyring and try again"},
	KeyringUnavailable:   {exitRefused, "check that the keyring service is running, then try again"},
	KeyMissing:           {exitRefused, "restore the key, or start over with `airdress-agent device leave`"},
	WrongPassphrase:      {exitRefused, "type the passphrase that was chosen when this phone was made"},
	NotSignedIn:          {exitNeedsApproval, "get a link with `airdress-agent phone link`, then run `airdress auth login LINK`"},
	NotApproved:          {exitNeedsApproval, "run `airdress-agent device join` and approve it on a phone"},
	Expired:              {exitNeedsApproval, "run `airdress-agent device join` and approve the renewal on a phone"},
	Revoked:              {exitNeedsApproval, "run `airdress-agent device leave`, then sign in and join again"},
	PendingAdd:           {exitNeedsApproval, "answer the request with `airdress-agent phone requests`"},
	Unreachable:          {exitUnreachable, "check that the operator is running and that this machine can reach it"},
	OutcomeUnknown:       {exitUnreachable, "read to see whether it arrived, or repeat it with the same idempotency key"},
	EpochStale:           {exitConflict, "try again"},
	RosterStale:          {exitConflict, "try again"},
	CounterStale:         {exitConflict, "use the newest copy of the state folder, or run `airdress-agent device leave` and join again"},
	IdempotencyConflict:  {exitConflict, "use a new idempotency key for new content"},
	AnswerConflict:       {exitConflict, "see what is still open with `airdress-agent phone requests`"},
	NeedsConfirmation:    {exitNeedsConfirmation, "run it at a terminal, or add --yes"},
	FencingStale:         {exitConflict, "stop the work that the claim covered; bus_claims shows who holds it now"},
	ClaimConflict:        {exitConflict, "wait for it, or ask its holder to hand it off"},
	StateVersionConflict: {exitConflict, "get the key again, and put with the version that it has now"},
	NoSessionNamed:       {exitRefused, "bus_sessions lists the sessions; write name@device for one that has never connected"},
	SessionNameAmbiguous: {exitRefused, "write it as name@device"},
	SignatureRequired:    {exitRefused, "the owner can relax that with bus_topic_policy and a phone"},
	SecretDetected:       {exitRefused, "leave the secret out, and say where it is kept"},
	Restricted:           {exitRefused, "the owner can list this device with `airdress-agent phone topic restrict TOPIC DEVICE...`"},
	OnboardingRequired:   {exitNeedsApproval, "ask the owner for it, and join again with --onboarding-string, or the tool's onboarding_string"},
	HandleConflict:       {exitConflict, "claim another nick; without one, `airdress handle claim` suggests some"},
	ContactStopped:       {exitRefused, "tell the owner, who can start again with `airdress contacts add`"},
	Suspended:            {exitNeedsApproval, "the owner can resume it with `airdress-agent phone resume DEVICE`"},
}

// Known reports whether this release has the code.
func (c Code) Known() bool {
	_, known := codes[c]
	return known
}

// ExitStatus is the status with which a command that hit this fault ends. A
// code that this release does not know counts as a refusal.
func (c Code) ExitStatus() int {
	if known, ok := codes[c]; ok {
		return known.exit
	}
	return exitRefused
}
