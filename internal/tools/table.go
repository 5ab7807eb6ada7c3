package tools

import "github.com/airdress/airdress/ipc"

var (
	topic        = Param{Name: "topic", Type: String, Help: "The topic's name."}
	limit        = Param{Name: "limit", Type: Integer, Help: "At most this many, 1 to 100; default 20."}
	cursor       = Param{Name: "cursor", Type: String, Help: "The next_cursor of the last page."}
	content      = Param{Name: "content", Type: String, Required: true, Help: "The text, up to 16 KiB."}
	data         = Param{Name: "data", Type: Object, Help: "Structured content, up to 16 KiB."}
	dataSchema   = Param{Name: "data_schema", Type: String, Help: "Names the shape of data."}
	conversation = Param{Name: "conversation_id", Type: String, Help: "From chat_conversations."}
)

// Table lists the tools.
var Table = []*Tool{
	{
		Name: string(ipc.Whoami),
		Help: "This session's name, its device's standing, what it may do and how messages reach it.",
	},
	{
		Name: string(ipc.BusSessions), Quotes: true, Params: []Param{cursor, limit},
		Help: "List the agent sessions on the bus now, on every machine.",
	},
	{
		Name: string(ipc.BusTopics),
		Help: "List the topics and their rules.",
	},
	{
		Name: string(ipc.BusRead), Quotes: true,
		Help:   "Read this session's unread items and mark them read. With a topic, read its history instead, oldest first.",
		Params: []Param{topic, {Name: "after_seq", Type: Integer, Help: "The next_after_seq of the topic's last page."}, limit},
	},
	{
		Name: string(ipc.BusPost), Writes: true, Params: []Param{content, topic.required(), data, dataSchema},
		Help: "Post a message to a topic, which is created by its first use.",
	},
	{
		Name: string(ipc.ChatConversations), Quotes: true,
		Help: "List the owner's conversations that this device is in.",
	},
	{
		Name: string(ipc.ChatRead), Quotes: true, Params: []Param{conversation, cursor, limit},
		Help: "Read unread chat messages and mark them read. With a conversation_id, read its history instead, oldest first.",
	},
	{
		Name: string(ipc.ChatSend), Writes: true,
		Help: "Send a message to the owner in a conversation.",
		Params: []Param{
			conversation.required(), {Name: "text", Type: String, Required: true, Help: content.Help},
			{Name: "reply_to", Type: String, Help: "The message_id that this answers."},
		},
	},
}
