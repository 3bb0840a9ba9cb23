package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/testing/parts"
)

// spareCount is enough for a 99th percentile that is not the slowest sample.
const spareCount = 101

// upWithSpares starts a controller whose pool "dev" has spares, and never adds another while they are claimed.
func (in *installation) upWithSpares(ctx context.Context, count int) error {
	if err := need("oci"); err != nil {
		return err
	}
	if err := in.up(ctx); err != nil {
		return err
	}
	const fleet = "pools: {dev: {count: %d, min-ready: 0s, claims: {per-user: %[1]d}}}"
	return in.applyFleet(ctx, fmt.Sprintf(fleet, count), "--wait")
}

// measureClaims claims one spare after the other, in turns with a command that changes nothing.
func measureClaims(ctx context.Context, in *installation) (comparison, error) {
	if err := in.upWithSpares(ctx, spareCount); err != nil {
		return comparison{}, err
	}

	var claims, questions []time.Duration
	for range spareCount {
		claim, err := in.timeCroft(ctx, "machine", "claim", "dev")
		if err != nil {
			return comparison{}, err
		}
		question, err := in.timeCroft(ctx, "whoami")
		if err != nil {
			return comparison{}, err
		}
		claims = append(claims, claim)
		questions = append(questions, question)
	}
	return comparison{measured: percentile(claims, 99), baseline: percentile(questions, 99)}, nil
}

// measureRuns runs a command on a spare. The pool has replaced the spare before either side is timed again.
func measureRuns(ctx context.Context, in *installation) (comparison, error) {
	const rounds = 21
	if err := in.upWithSpares(ctx, 1); err != nil {
		return comparison{}, err
	}
	if err := in.writeBundle(ctx); err != nil {
		return comparison{}, err
	}
	return medianOfRounds(rounds, func() (comparison, error) {
		took, err := in.timeCroft(ctx, "run", "dev", "--", "true")
		if err != nil {
			return comparison{}, err
		}
		if err := in.croft(ctx, "wait"); err != nil {
			return comparison{}, err
		}
		bare, err := in.timeBareContainers(ctx, 1, 1)
		return comparison{measured: took, baseline: bare}, err
	})
}

// measureCopies sends a gibibyte by scp to a machine, and to sshd on loopback. Both write it to the same disk.
func measureCopies(ctx context.Context, in *installation) (comparison, error) {
	const rounds, sshdPort = 1, "2201"
	if err := need("root", "sshd", "scp"); err != nil {
		return comparison{}, err
	}
	if err := in.moveToIsland(); err != nil {
		return comparison{}, err
	}
	if err := in.upWithSpares(ctx, 1); err != nil {
		return comparison{}, err
	}
	if err := in.run(ctx, parts.Script("sshd-up"), sshdPort, "-o", "Subsystem=sftp internal-sftp"); err != nil {
		return comparison{}, err
	}
	if err := in.run(ctx, "sh", "-c", `"$0" ssh-config >config; truncate -s 1G sent`, in.program); err != nil {
		return comparison{}, err
	}

	copyWith := func(args ...string) (time.Duration, error) {
		return timeOf(func() error { return in.run(ctx, "scp", args...) })
	}
	return medianOfRounds(rounds, func() (comparison, error) {
		through, err := copyWith("-F", "config", "sent", "0.croft:copied")
		if err != nil {
			return comparison{}, err
		}
		if err := in.croft(ctx, "ssh", "0", "--", "rm", "copied"); err != nil {
			return comparison{}, err
		}

		direct, err := copyWith("-F", "none", "-P", sshdPort, "-i", ".ssh/id_ed25519", "-o", "UserKnownHostsFile=.ssh/known_hosts",
			"sent", "127.0.0.1:"+in.path("copied"))
		if err != nil {
			return comparison{}, err
		}
		return comparison{measured: through, baseline: direct}, errors.Trace(os.Remove(in.path("copied")))
	})
}
