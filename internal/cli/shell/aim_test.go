package shell

import "testing"

func TestHintsCarryTheAirdress(t *testing.T) {
	const mixed = "run `airdress-agent device leave`, `airdress auth login LINK` and `airdress-agent phone requests`"
	for _, c := range []struct{ hint, airdress, failed, want string }{
		{mixed, "", "airdress bus post", mixed},
		{mixed, "my $work", "airdress bus post", "run `airdress-agent device leave -A 'my $work'`, `airdress auth login LINK` and `airdress-agent phone requests`"},
		{mixed, "work", "airdress-agent phone approve", "run `airdress-agent device leave`, `airdress auth login LINK` and `airdress-agent phone requests -A work`"},
		{"run `airdress setup -A home`", "work", "airdress doctor", "run `airdress setup -A home`"},
		{"run `airdress handle claim` or `airdress gate list`", "work", "airdress inbox", "run `airdress handle claim -A work` or `airdress gate list -A work`"},
		{"see `airdress bus post --help`", "work", "airdress bus post", "see `airdress bus post --help`"},
	} {
		if got := Aim(c.hint, c.airdress, c.failed); got != c.want {
			t.Errorf("after `%s -A %s`, the hint is %s", c.failed, c.airdress, got)
		}
	}
}
