package simforge

import (
	"crypto/rsa"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The ids of the one App that GitHub knows. SetAppKey gives it its key.
const (
	AppID          = "Iv1.app"
	InstallationID = "42"
)

const (
	serviceURL = "https://actions.forge.test/tenant/"
	setsPath   = "/tenant/_apis/runtime/runnerscalesets"
	agentsPath = "/tenant/_apis/distributedtask/pools/0/agents"

	adminTokenLifetime = 20 * time.Minute
	installationToken  = "an-installations-token"
)

var serviceKey = []byte("signs the tokens of the service")

type githubState struct {
	appKey *rsa.PublicKey
	sets   []*scaleSet

	// assigned has the scale set of each job that one has acquired.
	assigned map[int64]int64

	// refusedOnce has the registration tokens that have been offered. A new one is refused at first.
	refusedOnce map[string]bool
}

type scaleSet struct {
	ID     int64  `json:"id"`
	Name   string `json:"name"`
	Group  int64  `json:"runnerGroupId"`
	Labels []struct {
		Name string `json:"name"`
		Type string `json:"type"`
	} `json:"labels"`

	session  *session
	messages []message
}

func (s *scaleSet) labelNames() []string {
	var names []string
	for _, label := range s.Labels {
		names = append(names, label.Name)
	}
	return names
}

// SetAppKey has GitHub accept the App's tokens if they are signed with a key.
func (f *Forge) SetAppKey(key *rsa.PublicKey) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.github.appKey = key
}

// ScaleSets returns the names of GitHub's scale sets.
func (f *Forge) ScaleSets() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for _, set := range f.github.sets {
		names = append(names, set.Name)
	}
	return names
}

func (f *Forge) serveGitHub() {
	f.github = githubState{assigned: map[int64]int64{}, refusedOnce: map[string]bool{}}
	f.serveGitHubLogin()

	admin := func(pattern string, serve handler) {
		f.handle(pattern, isAdminToken, func(r *http.Request) (int, any) {
			if r.FormValue("api-version") != "6.0-preview" {
				return http.StatusBadRequest, exception("VssVersionNotSpecifiedException")
			}
			return serve(r)
		})
	}
	admin("GET /tenant/_apis/runtime/runnergroups/", githubGroups)
	admin("GET "+setsPath, f.githubFindSet)
	admin("POST "+setsPath, f.githubCreateSet)
	admin("DELETE "+setsPath+"/{set}", f.withSet(f.githubDeleteSet))
	admin("POST "+setsPath+"/{set}/sessions", f.withSet(f.githubOpenSession))
	admin("PATCH "+setsPath+"/{set}/sessions/{session}", f.withSet(f.githubRenewSession))
	admin("DELETE "+setsPath+"/{set}/sessions/{session}", f.withSet(githubCloseSession))
	admin("POST "+setsPath+"/{set}/generatejitconfig", f.withSet(f.githubRegister))
	admin("GET "+agentsPath, f.githubRunners)
	admin("DELETE "+agentsPath+"/{runner}", f.githubDeleteRunner)
	f.serveGitHubQueue()
}

func (f *Forge) serveGitHubLogin() {
	f.handle("POST /api/v3/app/installations/"+InstallationID+"/access_tokens", f.isAppToken, func(*http.Request) (int, any) {
		return http.StatusCreated, object{"token": installationToken}
	})

	isAPIToken := func(authorization string) bool {
		return authorization == "Bearer "+Token || authorization == "Bearer "+installationToken
	}
	for _, scope := range []string{"orgs/acme", "repos/acme/app", "enterprises/corp"} {
		f.handle("POST /api/v3/"+scope+"/actions/runners/registration-token", isAPIToken, func(*http.Request) (int, any) {
			return http.StatusCreated, object{"token": fmt.Sprint("registration-", f.nextID())}
		})
	}

	isRegistrationToken := func(authorization string) bool {
		hasSpread := f.github.refusedOnce[authorization]
		f.github.refusedOnce[authorization] = true
		return hasSpread && strings.HasPrefix(authorization, "RemoteAuth registration-")
	}
	f.handle("POST /api/v3/actions/runner-registration", isRegistrationToken, func(r *http.Request) (int, any) {
		body := decode[map[string]string](r)
		if body["runner_event"] != "register" || !strings.HasPrefix(body["url"], "https://forge.test/") {
			return http.StatusUnprocessableEntity, nil
		}
		claims := jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(time.Now().Add(adminTokenLifetime))}
		token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(serviceKey) // That key is of the right type.
		return http.StatusOK, object{"url": serviceURL, "token": token}
	})
}

func (f *Forge) isAppToken(authorization string) bool {
	var claims jwt.RegisteredClaims
	key := func(*jwt.Token) (any, error) { return f.github.appKey, nil }
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(authorization, "Bearer "), &claims, key,
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(AppID), jwt.WithExpirationRequired(), jwt.WithIssuedAt())
	return err == nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

func isAdminToken(authorization string) bool {
	_, err := jwt.Parse(strings.TrimPrefix(authorization, "Bearer "), func(*jwt.Token) (any, error) { return serviceKey, nil })
	return err == nil
}

func exception(name string) object {
	return object{"typeName": "GitHub.DistributedTask.WebApi." + name + ", GitHub.DistributedTask.WebApi", "message": name}
}

func counted(values []object) object {
	return object{"count": len(values), "value": values}
}

func (f *Forge) withSet(serve func(*scaleSet, *http.Request) (int, any)) handler {
	return func(r *http.Request) (int, any) {
		i := slices.IndexFunc(f.github.sets, func(set *scaleSet) bool { return set.ID == number(r.PathValue("set")) })
		if i < 0 {
			return http.StatusNotFound, exception("RunnerScaleSetNotFoundException")
		}
		return serve(f.github.sets[i], r)
	}
}

func githubGroups(r *http.Request) (int, any) {
	if r.FormValue("groupName") != "private" {
		return http.StatusOK, counted(nil)
	}
	return http.StatusOK, counted([]object{{"id": 5}})
}

func (f *Forge) githubFindSet(r *http.Request) (int, any) {
	for _, set := range f.github.sets {
		if set.Name == r.FormValue("name") && set.Group == number(r.FormValue("runnerGroupId")) {
			return http.StatusOK, object{"count": 1, "value": []*scaleSet{set}}
		}
	}
	return http.StatusOK, counted(nil)
}

func (f *Forge) githubCreateSet(r *http.Request) (int, any) {
	set := new(decode[scaleSet](r))
	isSame := func(other *scaleSet) bool { return other.Name == set.Name && other.Group == set.Group }
	if len(set.Labels) == 0 || set.Labels[0].Type != "System" || slices.ContainsFunc(f.github.sets, isSame) {
		return http.StatusBadRequest, exception("RunnerScaleSetExistsException")
	}
	set.ID = f.nextID()
	f.github.sets = append(f.github.sets, set)
	for _, job := range f.jobsWith(Queued) {
		f.offer(job)
	}
	return http.StatusOK, set
}

func (f *Forge) githubDeleteSet(set *scaleSet, _ *http.Request) (int, any) {
	f.github.sets = slices.DeleteFunc(f.github.sets, func(other *scaleSet) bool { return other == set })
	for _, job := range f.jobsWith(Queued) {
		if f.github.assigned[job.ID] == set.ID {
			delete(f.github.assigned, job.ID)
			f.offer(job)
		}
	}
	return http.StatusNoContent, nil
}

func (f *Forge) githubRegister(set *scaleSet, r *http.Request) (int, any) {
	name := decode[struct{ Name string }](r).Name
	if slices.ContainsFunc(f.runners, func(runner *Runner) bool { return runner.Name == name }) {
		return http.StatusConflict, exception("AgentExistsException")
	}
	runner := f.register(&Runner{Name: name, scaleSet: set.ID})
	return http.StatusOK, object{"runner": object{"id": runner.ID, "name": name, "status": 0}, "encodedJITConfig": runner.Secret()}
}

func (f *Forge) githubRunners(r *http.Request) (int, any) {
	isUnwanted := func(runner *Runner) bool {
		return r.FormValue("agentName") != "" && runner.Name != r.FormValue("agentName")
	}
	return http.StatusOK, counted(list(f, slices.DeleteFunc(slices.Clone(f.runners), isUnwanted), func(runner *Runner) object {
		return object{"id": runner.ID, "name": runner.Name, "runnerScaleSetId": runner.scaleSet, "status": runner.status()}
	}))
}

func (f *Forge) githubDeleteRunner(r *http.Request) (int, any) {
	runner := f.runnerInPath(r)
	switch {
	case runner == nil:
		return http.StatusNotFound, exception("AgentNotFoundException")
	case f.jobOf(runner.ID) != nil:
		return http.StatusBadRequest, exception("JobStillRunningException")
	default:
		f.deleteRunner(runner.ID)
		return http.StatusNoContent, nil
	}
}
