package contact

import "time"

// Sizes, in bytes.
const (
	maxProfile = 4 << 10
	// MaxKnock bounds all that a stranger can store: a profile, a key package and a little more.
	MaxKnock = 16 << 10
	// MaxLetter bounds any other letter, the largest of which is a padded message.
	MaxLetter = 32 << 10
	// MaxBundle bounds the letters of one call or delivery, and MaxDelivery the delivery itself.
	MaxBundle   = 256 << 10
	MaxDelivery = MaxBundle + 16<<10
	// MaxBacklog bounds the letters that wait in one direction of a line, at one operator.
	MaxBacklog = 2 << 20
	// MaxBook bounds a device's list of contacts, as it is sealed for one phone.
	MaxBook = 1 << 20
)

// Counts.
const (
	// MaxContacts bounds a device's contacts, blocked ones included, and MaxLines the lines that its operator remembers.
	MaxContacts = 256
	MaxLines    = 4 * MaxContacts
	// MaxKnocks bounds the strangers who wait for one device's owner, and MaxKnocksADay those who get that far.
	MaxKnocks     = 8
	MaxKnocksADay = 16
	// MaxWakesADay bounds the messages of one contact that start a model's turn. The rest wait to be read.
	MaxWakesADay = 48
	// MaxInvites bounds a device's unused invites.
	MaxInvites = 32
	// MaxBundleLetters bounds the letters of one call or delivery.
	MaxBundleLetters = 64
	// MaxUnposted bounds the letters for one contact that a device holds while its operator takes none.
	MaxUnposted = 500
	// MaxLookupRate and MaxKnockRate bound, for each second, what strangers together ask of an operator.
	MaxLookupRate = 200
	MaxKnockRate  = 20
	// MaxArriving bounds the deliveries that an operator reads at once.
	MaxArriving = 256
	// MaxSeq bounds a letter's number.
	MaxSeq = 1 << 53

	defaultActivityTTL = 600
	maxActivityTTL     = 24 * 60 * 60
)

// Times.
const (
	// ProfileLife is how long a lookup believes a profile. A device signs its own again after a quarter of that.
	ProfileLife = 30 * 24 * time.Hour
	// HandleRecheck is how often a device looks a contact's handle up unasked.
	HandleRecheck = 6 * time.Hour
	// InviteLife is how long an invite works, unless its maker says otherwise.
	InviteLife = 24 * time.Hour
	// LineMemory is how long an operator remembers a line that has ended, or a knock that nobody took up.
	LineMemory = 7 * 24 * time.Hour
)
