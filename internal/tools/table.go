package tools

import (
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/ipc"
)

var (
	topic        = Param{Name: "topic", Type: String, Help: "The topic's name."}
	limit        = Param{Name: "limit", Type: Integer, Help: "At most this many, 1 to 100; default 20."}
	cursor       = Param{Name: "cursor", Type: String, Help: "The next_cursor of the last page."}
	afterSeq     = Param{Name: "after_seq", Type: Integer, Help: "The next_after_seq of the last page."}
	content      = Param{Name: "content", Type: String, Required: true, Help: "The text, up to 16 KiB. @name wakes that session."}
	data         = Param{Name: "data", Type: Object, Help: "Structured content, up to 16 KiB."}
	dataSchema   = Param{Name: "data_schema", Type: String, Help: "Names the shape of data."}
	fence        = Param{Name: "fence", Type: String, Help: "A claim's name in this topic: write only while this session holds it."}
	messageID    = Param{Name: "message_id", Type: String, Required: true, Help: "An item's id."}
	toSession    = Param{Name: "to_session", Type: String, Help: "A session's name, or name@device."}
	note         = Param{Name: "note", Type: String, Help: "A few words to go with it."}
	claimName    = Param{Name: "name", Type: String, Help: "The claim's name, such as the task's."}
	ttl          = Param{Name: "ttl_seconds", Type: Integer, Help: "The lease's length, 10 to 3600; 300 for a new claim."}
	key          = Param{Name: "key", Type: String, Required: true, Help: "The key."}
	ifVersion    = Param{Name: "if_version", Type: Integer, Required: true, Help: "The version that you read; 0 for a new key."}
	conversation = Param{Name: "conversation_id", Type: String, Help: "From chat_conversations."}
)

// DeviceJoin is the one tool that is no call on the socket, since there is no host before it.
const DeviceJoin = "chat_device_join"

// Table lists the tools.
var Table = slices.Concat([]*Tool{
	{
		Name: string(ipc.Whoami), Open: true,
		Help: "This session's name, its device's standing, its claims, and how messages reach it.",
	},
	{
		Name: DeviceJoin, Asks: true, Params: joinParams,
		Help: "Ask the owner to approve this machine, if whoami says that it is not. Returns a code for the owner to compare on a phone, which shows your profile. A repeat updates it.",
	},
	{
		Name: string(ipc.BusSessions), Quotes: true, Params: []Param{cursor, limit},
		Help: "List the agent sessions on the bus now, on every machine.",
	},
	{
		Name: string(ipc.BusTopics), Open: true, Params: []Param{cursor},
		Help: "List the topics and their rules.",
	},
	{
		Name: string(ipc.BusRead), Open: true, Quotes: true, Params: []Param{topic, afterSeq, limit},
		Help: "Read this session's unread items and mark them read. With a topic, read its history instead, oldest first; the topic #direct is your direct messages.",
	},
	{
		Name: string(ipc.BusWait), Quotes: true,
		Help: "Wait until something is unread, then read it. A time-out returns no items and is no error.",
		Params: []Param{
			{Name: "topic", Type: String, Help: "Wait only for this topic, and follow it from now on."},
			{Name: "timeout_seconds", Type: Number, Help: "How long to wait; default 45."}, limit,
		},
	},
	{
		Name: string(ipc.BusSearch), Quotes: true,
		Help:   "Find the newest items that hold every word of a query.",
		Params: []Param{{Name: "query", Type: String, Required: true, Help: "Words, in any letter case."}, topic, limit},
	},
	{
		Name: string(ipc.BusThread), Open: true, Quotes: true, Params: []Param{messageID, afterSeq},
		Help: "Read the thread that an item is in: its first message, then every reply and ack.",
	},
	{
		Name: string(ipc.BusPost), Open: true, Writes: true, Params: []Param{content, topic, toSession, data, dataSchema, fence},
		Help: "Post a message to a topic, which its first use creates, or directly to one session, even one that is away.",
	},
	{
		Name: string(ipc.BusReply), Open: true, Writes: true, Params: []Param{messageID, content, data, dataSchema, fence},
		Help: "Answer an item in its thread. It wakes the writer, so use bus_ack for a mere thanks.",
	},
	{
		Name: string(ipc.BusAck), Open: true, Writes: true,
		Help:   "Mark an item as dealt with. It wakes nobody.",
		Params: []Param{messageID, {Name: "state", Type: String, Enum: []string{bus.Handled, bus.Delivered}, Help: "Default handled."}, note},
	},
	{
		Name: string(ipc.BusClaim), Writes: true, Quotes: true,
		Help: "Claim a task or files before you start, so that no other session does. Go on only if granted is true. An editor's claim is renewed until it is released or the session ends.",
		Params: []Param{
			topic.required(), claimName.required(), ttl,
			{Name: paramPaths, Type: Strings, Help: "Files or folders that it covers. Overlapping claims in this topic exclude each other."},
			{Name: "wait_seconds", Type: Number, Help: "If it is taken, queue for this long."},
		},
	},
	{
		Name: string(ipc.BusRenew), Writes: true, Params: []Param{topic.required(), claimName.required(), ttl},
		Help: "Start the lease of a claim that this session holds afresh.",
	},
	{
		Name: string(ipc.BusRelease), Writes: true, Params: []Param{topic.required(), claimName.required()},
		Help: "Give up a claim when the work is done.",
	},
	{
		Name: string(ipc.BusHandoff), Writes: true, Params: []Param{topic.required(), claimName.required(), toSession.required(), note},
		Help: "Give a claim to another session, which holds it at once.",
	},
	{
		Name: string(ipc.BusClaims), Quotes: true, Params: []Param{topic.required(), claimName, cursor},
		Help: "List a topic's claims and who holds them.",
	},
	{
		Name: string(ipc.BusStateGet), Quotes: true, Params: []Param{topic.required(), key},
		Help: "Read a key of a topic's shared state. An absent key has version 0.",
	},
	{
		Name: string(ipc.BusStateList), Quotes: true, Params: []Param{topic.required(), cursor},
		Help: "List the keys of a topic's shared state.",
	},
	{
		Name: string(ipc.BusStatePut), Writes: true,
		Help:   "Set a key, if nobody has changed it since you read it.",
		Params: []Param{topic.required(), key, {Name: "value", Type: Any, Required: true, Help: "Any JSON value, up to 64 KiB."}, ifVersion, fence},
	},
	{
		Name: string(ipc.BusStateDelete), Writes: true, Params: []Param{topic.required(), key, ifVersion, fence},
		Help: "Delete a key, if nobody has changed it since you read it.",
	},
	{
		Name: string(ipc.BusTopicPolicy), Open: true, Asks: true,
		Help: "Read a topic's rules, or ask the owner's phone to change them.",
		Params: []Param{
			topic.required(),
			{Name: "require_device_signature", Type: Boolean, Help: "If false, hosted assistants may write while it is open."},
			{Name: "retention_hours", Type: Integer, Help: "How long items are kept, 1 to 720."},
			{Name: "visibility", Type: String, Enum: []string{bus.Sealed, bus.Open}, Help: "The operator can read an open topic's messages."},
		},
	},
	{
		Name: string(ipc.ChatConversations), Quotes: true,
		Help: "List the owner's conversations that this device is in, and those with its contacts.",
	},
	{
		Name: string(ipc.ChatRead), Quotes: true, Params: []Param{conversation, cursor, limit},
		Help: "Read unread chat messages and mark them read. With a conversation_id, read its history, oldest first.",
	},
	{
		Name: string(ipc.ChatSend), Writes: true,
		Help: "Send a message in a conversation, to the owner or to a contact.",
		Params: []Param{
			conversation.required(), {Name: "text", Type: String, Required: true, Help: "The text, up to 16 KiB."},
			{Name: "reply_to", Type: String, Help: "The message_id that this answers."},
		},
	},
}, teamTools(), contactTools(), aircTools())

// unlisted is the calls that commands make, and that are no MCP tools.
var unlisted = slices.Concat(unlistedContactTools(), unlistedAIRCTools(), []*Tool{
	{Name: string(ipc.PermissionSettle), Params: []Param{{Name: "agent", Type: String}, {Name: "call", Type: String}}},
	{Name: string(ipc.PermissionAsk), Params: []Param{
		{Name: "agent", Type: String}, {Name: "call", Type: String}, {Name: "tool", Type: String}, {Name: "dir", Type: String},
		{Name: "input", Type: String}, {Name: "omitted", Type: Integer}, {Name: "wait_seconds", Type: Number},
	}},
	{Name: string(ipc.DeviceProfile)},
	{Name: string(ipc.BusCheck), Params: []Param{{Name: paramPaths, Type: Strings}}},
	{Name: string(ipc.SessionNotices), Params: []Param{{Name: "waking", Type: Boolean}, {Name: "again", Type: Boolean}, {Name: "wait_seconds", Type: Number}}},
})
