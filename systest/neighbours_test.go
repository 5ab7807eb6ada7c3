package systest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/testneed"
	. "github.com/airdress/airdress/internal/testnet"
)

// The script commands for what stands around an operator: a probe, a proxy and a CA, all on loopback.

// freePort returns a port for a program that must be told its own. It is below those that the kernel hands out.
func freePort() string {
	for {
		port := strconv.Itoa(20_000 + rand.N(12_000))
		if taken, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && taken.Close() == nil {
			return port
		}
	}
}

// fetch waits until a GET has a status, and returns the body. It trusts the script's cert.pem.
func (s *script) fetch(url string, status int) (body string) {
	transport := &http.Transport{DisableKeepAlives: true}
	if strings.HasPrefix(url, "https:") {
		transport.TLSClientConfig = Must(link.Trust(s.MkAbs("cert.pem")))(s.t)
	}
	Eventually(s.t, fmt.Sprintf("status %d from %s", status, url), func() bool {
		response, err := (&http.Client{Transport: transport}).Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body = string(Must(io.ReadAll(response.Body))(s.t))
		return response.StatusCode == status
	})
	return body
}

// get waits until a URL answers with a status, and without a line if one is given. The body goes to standard output.
func (s *script) get(args []string) {
	var body string
	Eventually(s.t, "another answer from "+args[0], func() bool {
		body = s.fetch(args[0], s.number(args[1]))
		return len(args) < 3 || !strings.Contains(body, args[2]+"\n")
	})
	fmt.Fprint(s.Stdout(), body)
}

// daemon runs a program until the script ends, and shows its output if the script fails.
func (s *script) daemon(program *exec.Cmd) {
	var output strings.Builder
	program.Stdout, program.Stderr = &output, &output
	s.Check(program.Start())
	t := s.t
	s.Defer(func() {
		_ = program.Process.Signal(syscall.SIGTERM)
		_ = program.Wait()
		t.Logf("%s said:\n%s", filepath.Base(program.Path), output.String())
	})
}

// nginx serves the configuration in docs/operator.md on one port, for an operator on another, with cert.pem and key.pem.
func (s *script) nginx(args []string) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/nginx")
	}
	if err != nil {
		testneed.Missing(s.t, "nginx is not installed")
	}
	site := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindSubmatch(Must(os.ReadFile("../docs/operator.md"))(s.t))[1]
	for documented, here := range map[string]string{
		`listen 443`: "listen 127.0.0.1:" + args[0], `:7447`: ":" + args[1], `/etc/\S+/fullchain.pem`: s.MkAbs("cert.pem"), `/etc/\S+/privkey.pem`: s.MkAbs("key.pem"),
	} {
		pattern := regexp.MustCompile(documented)
		if !pattern.Match(site) {
			s.Fatalf("the documented configuration lacks %s", documented)
		}
		site = pattern.ReplaceAllLiteral(site, []byte(here))
	}
	whole := "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\nhttp { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		whole += kind + "_temp_path nginx-temp;\n"
	}
	s.Check(os.WriteFile(s.MkAbs("nginx.conf"), fmt.Appendf(nil, "%s%s}\n", whole, site), 0o600))
	s.daemon(exec.Command(program, "-p", s.MkAbs("."), "-c", "nginx.conf", "-e", "stderr"))
}

// pebbleTool builds a program of the module in testdata/pebble.
func (s *script) pebbleTool(name string) string {
	build := exec.Command("go", "-C", filepath.Join("testdata", "pebble"), "tool", "-n", name)
	build.Stderr = s.t.Output()
	path, err := build.Output()
	if err != nil {
		testneed.Missing(s.t, "%s cannot be built: %v", name, err)
	}
	return strings.TrimSpace(string(path))
}

// pebble starts a CA at $DIRECTORY that serves cert.pem, and writes the root of what it issues to
// root.pem. For the CA, and for later commands, port 443 of every domain is one port of 127.0.0.1.
func (s *script) pebble(args []string) {
	names, ca := s.pebbleTool("pebble-challtestsrv"), s.pebbleTool("pebble")
	loopback := func() string { return "127.0.0.1:" + freePort() }
	dns, directory, management := loopback(), loopback(), loopback()
	s.daemon(exec.Command(names, "-dnsserver", dns, "-management", loopback(), "-defaultIPv6=", "-doh=", "-http01=", "-https01=", "-tlsalpn01="))
	Eventually(s.t, "the DNS server", func() bool {
		conn, err := net.Dial("tcp", dns)
		return err == nil && conn.Close() == nil
	})

	s.Check(os.WriteFile(s.MkAbs("pebble.json"), fmt.Appendf(nil,
		`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "tlsPort": %s, "certificate": %q, "privateKey": %q,
		"keyAlgorithm": "ecdsa", "domainBlocklist": ["blocked.test"], "profiles": {"default": {"validityPeriod": %s}}}}`,
		directory, management, args[0], s.MkAbs("cert.pem"), s.MkAbs("key.pem"), args[1]), 0o600))
	run := exec.Command(ca, "-config", s.MkAbs("pebble.json"), "-dnsserver", dns)
	run.Env = []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=100"}
	s.daemon(run)
	s.Setenv("DIRECTORY", "https://"+directory+"/dir")
	s.fetch(s.Getenv("DIRECTORY"), http.StatusOK)
	s.Check(os.WriteFile(s.MkAbs("root.pem"), []byte(s.fetch("https://"+management+"/roots/0", http.StatusOK)), 0o600))

	tunnel := httptest.NewServer(tunnelTo("127.0.0.1:" + args[0]))
	s.Defer(tunnel.Close)
	s.Setenv("HTTPS_PROXY", tunnel.URL)
}

// tunnelTo is an HTTP proxy that connects everyone to one address.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}
