package leak

import "strings"

// format is a kind of secret that is known by what it starts with, or by what stands before it.
type format struct {
	// prefix has at least three bytes.
	prefix, what string
	// body follows the prefix, with a length from least to most. A zero most is no limit.
	body        class
	least, most int
	// find, if set, takes the place of body. It returns the length of the secret at the start of after, or 0.
	find func(before, after string) int
}

func (f *format) match(before, after string) int {
	if f.find != nil {
		return f.find(before, after)
	}
	// A short prefix turns up by chance within random text.
	const telling = 6
	if len(f.prefix) < telling && !startsWord(before) {
		return 0
	}
	body := f.body.run(after)
	couldBeWords := strings.ContainsAny(body, "-_") && (classesIn(body)&lower == 0 || classesIn(body)&upper == 0)
	if len(body) < f.least || f.most > 0 && len(body) > f.most || isPlaceholder(body) || couldBeWords && !isRandom(body) {
		return 0
	}
	return len(body)
}

const (
	aPrivateKey = "a private key"
	aBearer     = "a bearer token"
	aURL        = "a URL with a password"
	anAssigned  = "a secret in an environment variable"
	aGitHub     = "a GitHub token"
	aGitLab     = "a GitLab token"
	aSlack      = "a Slack token"
	aStripe     = "a Stripe key"
	anAWSKey    = "an AWS key"
)

// formats allows shorter bodies than vendors issue, since a token that was cut short is still most of one.
var formats = []format{
	{prefix: "PRIVATE KEY", what: aPrivateKey, find: armouredKey},
	{prefix: "Private-Lines:", what: aPrivateKey, find: func(_, after string) int { return keyMaterial(after) }},
	{prefix: "AGE-SECRET-KEY-", what: aPrivateKey, body: upper | digit, least: 50},

	{prefix: "/setup#", what: "an airdress setup link", body: urlSafe, least: 40},
	{prefix: "/contact#", what: "an airdress invite link", body: urlSafe, least: 40},
	{prefix: "/signin#", what: "an airdress sign-in link", body: urlSafe, least: 40},
	{prefix: "airdress_assistant_", what: "an airdress assistant's token", body: urlSafe, least: 40},

	{prefix: "://", what: aURL, find: userInfo},
	{prefix: "assword=", what: aURL, find: passwordParameter},
	{prefix: "Bearer ", what: aBearer, find: bearer},
	{prefix: "bearer ", what: aBearer, find: bearer},
	{prefix: "BEARER ", what: aBearer, find: bearer},
	{prefix: "Basic ", what: "a password in an Authorization header", find: basic},
	{prefix: "eyJ", what: "a JSON Web Token", find: webToken},

	{prefix: "API_KEY=", what: anAssigned, find: assigned},
	{prefix: "SECRET_KEY=", what: anAssigned, find: assigned},
	{prefix: "_SECRET=", what: anAssigned, find: assigned},
	{prefix: "_TOKEN=", what: anAssigned, find: assigned},
	{prefix: "PASSWORD=", what: anAssigned, find: assigned},

	{prefix: "AKIA", what: anAWSKey, body: upper | digit, least: 16, most: 16},
	{prefix: "ASIA", what: anAWSKey, body: upper | digit, least: 16, most: 16},
	{prefix: "SECRET_ACCESS_KEY", what: anAWSKey, find: awsSecret},
	{prefix: "secret_access_key", what: anAWSKey, find: awsSecret},
	{prefix: "ecretAccessKey", what: anAWSKey, find: awsSecret},
	{prefix: "AccountKey=", what: "an Azure storage key", body: base64, least: 80},
	{prefix: "SharedAccessKey=", what: "an Azure access key", body: base64, least: 40},
	{prefix: "AIza", what: "a Google API key", body: urlSafe, least: 35, most: 35},
	{prefix: "GOCSPX-", what: "a Google client secret", body: urlSafe, least: 24},
	{prefix: "ya29.", what: "a Google access token", body: urlSafe | dot, least: 30},
	{prefix: "dop_v1_", what: "a DigitalOcean token", body: hex, least: 48},
	{prefix: "doo_v1_", what: "a DigitalOcean token", body: hex, least: 48},
	{prefix: "dor_v1_", what: "a DigitalOcean token", body: hex, least: 48},
	{prefix: "HRKU-", what: "a Heroku key", body: urlSafe, least: 36},
	{prefix: "fo1_", what: "a Fly.io token", body: urlSafe, least: 40},
	{prefix: "fm2_", what: "a Fly.io token", body: base64, least: 100},
	{prefix: "hvs.", what: "a Vault token", body: urlSafe, least: 80},
	{prefix: "hvb.", what: "a Vault token", body: urlSafe, least: 80},
	{prefix: ".atlasv1.", what: "a Terraform token", body: urlSafe, least: 60},
	{prefix: "pul-", what: "a Pulumi token", body: hex, least: 40, most: 40},
	{prefix: "dp.pt.", what: "a Doppler token", body: alnum, least: 40},
	{prefix: "ops_eyJ", what: "a 1Password token", body: base64, least: 200},

	{prefix: "ghp_", what: aGitHub, body: alnum, least: 30},
	{prefix: "gho_", what: aGitHub, body: alnum, least: 30},
	{prefix: "ghu_", what: aGitHub, body: alnum, least: 30},
	{prefix: "ghs_", what: aGitHub, body: alnum, least: 30},
	{prefix: "ghs_", what: aGitHub, find: installationToken},
	{prefix: "ghr_", what: aGitHub, body: alnum, least: 30},
	{prefix: "github_pat_", what: aGitHub, body: alnum | underscore, least: 40},
	{prefix: "glpat-", what: aGitLab, body: urlSafe, least: 20},
	{prefix: "gldt-", what: aGitLab, body: urlSafe, least: 20},
	{prefix: "glrt-", what: aGitLab, body: urlSafe, least: 20},
	{prefix: "glptt-", what: aGitLab, body: urlSafe, least: 20},
	{prefix: "npm_", what: "an npm token", body: alnum, least: 36},
	{prefix: "pypi-AgE", what: "a PyPI token", body: urlSafe, least: 50},
	{prefix: "rubygems_", what: "a RubyGems key", body: hex, least: 48},
	{prefix: "dckr_pat_", what: "a Docker token", body: urlSafe, least: 24},
	{prefix: "dckr_oat_", what: "a Docker token", body: urlSafe, least: 24},

	{prefix: "sk-", what: "a model provider's API key", body: urlSafe, least: 32},
	{prefix: "hf_", what: "a Hugging Face token", body: alnum, least: 34, most: 40},
	{prefix: "pplx-", what: "a Perplexity key", body: alnum, least: 40},

	{prefix: "xoxb-", what: aSlack, body: alnum | dash, least: 24},
	{prefix: "xoxp-", what: aSlack, body: alnum | dash, least: 24},
	{prefix: "xoxa-", what: aSlack, body: alnum | dash, least: 24},
	{prefix: "xoxe-", what: aSlack, body: alnum | dash, least: 24},
	{prefix: "xoxs-", what: aSlack, body: alnum | dash, least: 24},
	{prefix: "xapp-", what: aSlack, body: alnum | dash, least: 24},
	{prefix: "hooks.slack.com/services/", what: "a Slack webhook", body: base64, least: 43},
	{prefix: "sk_live_", what: aStripe, body: alnum, least: 16},
	{prefix: "rk_live_", what: aStripe, body: alnum, least: 16},
	{prefix: "sk_test_", what: aStripe, body: alnum, least: 16},
	{prefix: "rk_test_", what: aStripe, body: alnum, least: 16},
	{prefix: "whsec_", what: "a webhook's signing secret", body: base64, least: 24},
	{prefix: "shpat_", what: "a Shopify token", body: hex, least: 32},
	{prefix: "shpss_", what: "a Shopify token", body: hex, least: 32},
	{prefix: "SG.", what: "a SendGrid key", body: urlSafe | dot, least: 66, most: 67},
	{prefix: "ATATT", what: "an Atlassian token", body: urlSafe, least: 150},
	{prefix: "lin_api_", what: "a Linear key", body: alnum, least: 40},
	{prefix: "ntn_", what: "a Notion token", body: alnum, least: 46},
	{prefix: "sntrys_", what: "a Sentry token", body: base64, least: 50},
	{prefix: "sntryu_", what: "a Sentry token", body: hex, least: 64},
	{prefix: "glsa_", what: "a Grafana token", body: alnum, least: 32},
	{prefix: "PMAK-", what: "a Postman key", body: hex | dash, least: 59},
}
