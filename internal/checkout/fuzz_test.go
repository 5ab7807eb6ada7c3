package checkout

import (
	"regexp"
	"testing"
)

// FuzzRemotes checks that every way of writing a remote gives one host and path, whatever its password.
func FuzzRemotes(f *testing.F) {
	f.Add("example.org", "team/app", "secret")
	f.Add("git.example.org", "group/sub/app.js", "p%40ss:word")
	f.Add("example.org", "42/app", "p@ss")
	hostShape, pathShape := regexp.MustCompile(`^[a-z0-9.-]+$`), regexp.MustCompile(`^[\w-]+(/[\w-]+)*(\.js)?$`)
	passwordShape := regexp.MustCompile(`^[^/\s]*$`)
	f.Fuzz(func(t *testing.T, host, path, password string) {
		if !hostShape.MatchString(host) || !pathShape.MatchString(path) || !passwordShape.MatchString(password) {
			return
		}
		for _, remote := range []string{
			"https://" + host + "/" + path, "https://user:" + password + "@" + host + "/" + path + ".git/",
			"ssh://git@" + host + ":2222/" + path + ".git", "git@" + host + ":" + path + ".git",
		} {
			if got := remoteName(remote); got != host+"/"+path {
				t.Fatalf("%s is read as %q", remote, got)
			}
		}
	})
}
