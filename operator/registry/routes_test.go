package registry

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airdress/airdress/airc"
)

func TestTheDescriptionHasJustTheRoutes(t *testing.T) {
	t.Parallel()
	var api struct {
		Paths      map[string]map[string]json.RawMessage
		Components map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(description), &api); err != nil {
		t.Fatal(err)
	}
	var described []string
	for path, methods := range api.Paths {
		for method, operation := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
			if strings.Contains(path, "{handle}") != strings.Contains(string(operation), `"in": "path"`) {
				t.Errorf("%s %s disagrees with its parameters", method, path)
			}
		}
		if !slices.ContainsFunc(Paths(), func(served string) bool {
			return path == served || served == "/api/" && strings.HasPrefix(path, served)
		}) {
			t.Errorf("%s is under none of the paths that are served", path)
		}
	}
	if slices.Sort(described); !slices.Equal(described, slices.Sorted(maps.Keys(routes()))) {
		t.Errorf("openapi.json describes\n%q, and the routes are\n%q", described, slices.Sorted(maps.Keys(routes())))
	}
	for _, ref := range regexp.MustCompile(`"#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(description, -1) {
		if api.Components[ref[1]][ref[2]] == nil {
			t.Errorf("%s refers to nothing", ref[0])
		}
	}
	for _, link := range regexp.MustCompile(`\$URL(/[\w/.]*\w)`).FindAllStringSubmatch(onboarding, -1) {
		if api.Paths[link[1]] == nil {
			t.Errorf("the onboarding page names %s, which is no route", link[1])
		}
	}
}

func TestGuestsGetOnlyTheirShareOfTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const span, step = 100 * time.Second, 10 * time.Millisecond
		s, taken := newShare(1), time.Duration(0)
		for began := time.Now(); time.Since(began) < span; taken += step {
			leave, err := s.enter(context.Background())
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(step)
			leave()
		}
		if due := time.Duration(span.Seconds() * float64(timeShare)); taken < due || taken > due+timeBurst+2*step {
			t.Errorf("callers that never rest took %v of %v", taken, span)
		}
	})
}

func TestOneCallersSlowRequestsLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &Registry{reading: newShare(readers)}
		r.route()
		get := func(from string, body io.Reader) int {
			request, answer := httptest.NewRequest(http.MethodGet, "/api/health", body), httptest.NewRecorder()
			request.RemoteAddr = from
			r.ServeHTTP(answer, request)
			return answer.Code
		}
		const slow, other = "192.0.2.1:1", "192.0.2.2:1"
		stalled, end := io.Pipe()
		for range airc.MaxInFlight {
			go get(slow, stalled)
		}
		synctest.Wait()
		if got := [2]int{get(slow, nil), get(other, nil)}; got != [2]int{http.StatusTooManyRequests, http.StatusOK} {
			t.Errorf("the slow caller and another are answered %v", got)
		}
		end.Close()
		synctest.Wait()
		if got := get(slow, nil); got != http.StatusOK {
			t.Errorf("once its requests have ended it is answered %d", got)
		}
	})
}

func TestConfigAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	c, err := ParseConfig(" Open\r\n", "A.example.org; https://b.example.org:443/ ,http://127.0.0.1:7448")
	var names []string
	for _, url := range c.Peers {
		names = append(names, nameOf(url))
	}
	if err != nil || c.Admission != Open || !slices.Equal(names, []string{"a.example.org", "b.example.org", "127.0.0.1:7448"}) {
		t.Errorf("got %+v, %v", c, err)
	}
	for _, bad := range [][2]string{{"on", ""}, {"", "a.example.org"}, {"open", "http://a.example.org"}, {"open", "bob@a.example.org"}} {
		if _, err := ParseConfig(bad[0], bad[1]); err == nil {
			t.Errorf("%q is taken", bad)
		}
	}
}
