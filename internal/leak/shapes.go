package leak

import (
	b64 "encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airdress/airdress/internal/protocol"
)

func near(after string) string { return after[:min(len(after), reach)] }

// armouredKey matches PEM (RFC 7468), OpenSSH and OpenPGP. The first line alone is only talk.
func armouredKey(before, after string) int {
	const longestLabel = len("-----BEGIN SSH2 ENCRYPTED ")
	if !strings.Contains(before[max(0, len(before)-longestLabel):], "BEGIN ") {
		return 0
	}
	return keyMaterial(after)
}

// keyMaterial finds a line of base 64 before the armour ends, past any headers.
func keyMaterial(after string) int {
	const least = 16
	body, _, _ := strings.Cut(near(after), "--END")
	for at := 0; at < len(body); at++ {
		line := base64.run(body[at:])
		if at += len(line); len(line) >= least && classesIn(line)&upper != 0 && (isRandom(line) || strings.HasPrefix(line, "MI")) && !isPlaceholder(line) {
			return at
		}
	}
	return 0
}

// userInfo matches user:password@ (RFC 3986, section 3.2.1), also if the password has characters that should have been escaped.
func userInfo(_, after string) int {
	after = near(after)
	colon := 0
	for colon < len(after) && (after[colon] != '/' && token68.has(after[colon]) || strings.IndexByte("%$@{}<>", after[colon]) >= 0) {
		colon++
	}
	rest, found := strings.CutPrefix(after[colon:], ":")
	if !found {
		return 0
	}
	password, host, found := strings.Cut(upTo(rest, " \t\r\n\"`"), "@")
	port := upTo(password, "/?#,")
	isPort := port != password && (digit.run(port) == port || strings.EqualFold(port, "port"))
	if !found || host == "" || isPort || standsForPassword(password) {
		return 0
	}
	return colon + 1 + len(password)
}

func upTo(text, ends string) string {
	if end := strings.IndexAny(text, ends); end >= 0 {
		return text[:end]
	}
	return text
}

// passwordParameter matches a password in a URL's query.
func passwordParameter(before, after string) int {
	password := upTo(near(after), " \t\r\n\"'`&;#)")
	if n := len(before); n < 2 || before[n-1]|0x20 != 'p' || before[n-2] != '?' && before[n-2] != '&' || standsForPassword(password) {
		return 0
	}
	return len(password)
}

// standsForPassword reports whether a password is a variable, a format's verb, a mask or a word for one.
func standsForPassword(password string) bool {
	if isPlaceholder(password) {
		return true
	}
	word := strings.ToLower(password)
	switch first, _ := utf8.DecodeRuneInString(password); {
	case first == '$':
		return !isRandom(password) || strings.IndexAny(password[1:], "{(") == 0
	case first == '%':
		return len(hex.run(password[1:])) < 2 || strings.HasSuffix(password, "%")
	case strings.ContainsRune("<[{*…•'", first), strings.HasPrefix(password, "#{"), strings.HasPrefix(password, "..."):
		return true
	case classesIn(password)&digit != 0:
		return false
	}
	return slices.Contains([]string{"pass", "passwd", "pwd", "pw", "token"}, word) || strings.HasSuffix(word, "password") ||
		classesIn(password) == classesIn(password)&(upper|underscore) && strings.Contains(password, "_")
}

func randomRun(of class, least int, text string) int {
	if body := of.run(text); len(body) >= least && !isPlaceholder(body) && isRandom(body) {
		return len(body)
	}
	return 0
}

// bearer matches RFC 6750's credentials.
func bearer(_, after string) int { return randomRun(token68, 16, strings.TrimLeft(near(after), " ")) }

// basic matches RFC 7617's credentials.
func basic(_, after string) int {
	const least = 8
	encoded := base64.run(after)
	if len(encoded) < least {
		return 0
	}
	decoded, err := b64.RawStdEncoding.DecodeString(encoded)
	if _, password, _ := strings.Cut(string(decoded), ":"); err != nil || !protocol.IsOneLine(string(decoded)) || standsForPassword(password) {
		return 0
	}
	return len(encoded)
}

// webToken matches a signed JWT (RFC 7519): a header and claims, which are both JSON objects, and a signature.
func webToken(before, after string) int {
	const longestPart, shortestSignature = 16 << 10, 16
	if !startsWord(before) {
		return 0
	}
	rest, found := strings.CutPrefix(after[len(urlSafe.runUpTo(after, longestPart)):], ".ey")
	if found {
		rest, found = strings.CutPrefix(rest[len(urlSafe.runUpTo(rest, longestPart)):], ".")
	}
	if signature := urlSafe.run(rest); found && len(signature) >= shortestSignature && !isPlaceholder(signature) {
		return len(after) - len(rest) + len(signature)
	}
	return 0
}

// installationToken matches the longer form of a GitHub app's token: the app's id, an underscore and a JWT.
func installationToken(_, after string) int {
	id := alnum.run(after)
	if rest, found := strings.CutPrefix(after[len(id):], "_eyJ"); found && randomRun(urlSafe|dot, 30, rest) > 0 {
		return len(id)
	}
	return 0
}

// assigned matches the value of a variable whose name says that it is secret, unless that is a path or a UUID.
func assigned(_, after string) int {
	const uuid = 36
	value := strings.TrimLeft(near(after), `"'`)
	if strings.IndexAny(value, "/.") == 0 || len((hex|dash).run(value)) == uuid {
		return 0
	}
	return randomRun(token68, 16, value)
}

// awsSecret matches the 40 characters after one of the names that AWS gives a secret access key.
func awsSecret(_, after string) int {
	const length = 40
	value := strings.TrimLeft(near(after), " \t\"':=")
	if randomRun(base64, length, value) != length {
		return 0
	}
	return len(near(after)) - len(value) + length
}
