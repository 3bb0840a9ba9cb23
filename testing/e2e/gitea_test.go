package e2e_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// giteaKey is the key under which a script's values hold its Gitea.
type giteaKey struct{}

// A scriptGitea has a script's Gitea, once that has been started.
type scriptGitea struct{ *parts.Gitea }

// gitea start | stop
// gitea token VARIABLE SCOPES
// gitea run NAME LABEL JOBS SCRIPT
// gitea again NAME
// gitea await runners|STATUS COUNT
//
// cmdGitea runs a real Gitea at $GITEA, whose admin has the token $GITEA_TOKEN. The first start also writes
// an image with its runner to ./runner.tar. "run" queues some jobs in the repository acme/app. "again" queues
// them once more, which cancels the earlier ones. "await" waits until there are so many runners, or so many jobs with a status.
func cmdGitea(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	server := ts.Value(giteaKey{}).(*scriptGitea)
	switch verb := args[0]; {
	case verb == "start" && server.Gitea == nil:
		needParts(ts, "gitea", "busybox")
		started, err := parts.StartGitea(ctx, ts.MkAbs("gitea"))
		ts.Check(err)
		ts.Defer(started.Stop)
		server.Gitea = started
		ts.Setenv("GITEA", started.URL)
		ts.Setenv("GITEA_TOKEN", started.Token)
		ts.Check(parts.WriteGiteaRunnerImage(ctx, ts.MkAbs("runner.tar")))
	case verb == "start":
		ts.Check(server.Start())
	case verb == "stop":
		server.Stop()
	case verb == "token":
		token, err := server.NewToken(ctx, args[2])
		ts.Check(err)
		ts.Setenv(args[1], token)
	case verb == "run":
		jobs, err := strconv.Atoi(args[3])
		ts.Check(err)
		ts.Check(server.AddWorkflow(ctx, parts.Workflow{Name: args[1], Label: args[2], Jobs: jobs, Script: args[4]}))
		ts.Check(server.Dispatch(ctx, args[1]))
	case verb == "again":
		ts.Check(server.Dispatch(ctx, args[1]))
	case verb == "await":
		wanted, err := strconv.Atoi(args[2])
		ts.Check(err)
		ts.Check(commandPoller.Poll(func() error { return checkGiteaCount(ctx, server.Gitea, args[1], wanted) }))
	default:
		ts.Fatalf("gitea has no verb %q", verb)
	}
}

// checkGiteaCount returns an error unless Gitea has so many "runners", or so many jobs with a status.
func checkGiteaCount(ctx context.Context, server *parts.Gitea, what string, wanted int) error {
	var count int
	var err error
	if what == "runners" {
		count, err = server.CountRunners(ctx)
	} else {
		count, err = server.CountJobs(ctx, what)
	}
	if err == nil && count != wanted {
		return fmt.Errorf("the forge counts %d for %s, and not %d", count, what, wanted)
	}
	return err
}
