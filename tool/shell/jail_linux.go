package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// jail is how this host confines a command.
type jail struct {
	bwrap, prlimit string
	filter         []byte // for seccomp
	// asNobody is set if the host's user is root; see nobody_linux.go.
	asNobody bool
}

// prepare finds the programs, and tries the sandbox out.
func (s *Sandbox) prepare(ctx context.Context) (err error) {
	if s.jail.bwrap, err = exec.LookPath("bwrap"); err != nil {
		return errors.New("bwrap is not on the PATH; install bubblewrap 0.8 or later (apt-get install bubblewrap)")
	}
	// It runs inside, so it must be in a folder that the sandbox has.
	for _, path := range []string{"/bin/prlimit", "/usr/bin/prlimit"} {
		if _, err := os.Stat(path); err == nil {
			s.jail.prlimit = path
		}
	}
	if s.jail.prlimit == "" {
		return errors.New("there is no /usr/bin/prlimit; install util-linux")
	}
	if s.jail.filter, err = systemCallFilter(); err != nil {
		return err
	}
	s.jail.asNobody = os.Geteuid() == 0
	if err = s.try(ctx); err != nil && s.jail.asNobody {
		// The root of a rootless container cannot become nobody, and need not: to
		// the kernel it is an ordinary user. The trial tells it from the real one.
		if s.jail.asNobody = false; s.try(ctx) == nil {
			return nil
		}
	}
	return err
}

// try checks that a command starts, and that the limit on processes binds it.
func (s *Sandbox) try(ctx context.Context) error {
	// timeout forks once. Where sh is bash, it would keep trying for 15 seconds.
	const script = `timeout 60 echo started && exec "$0" --nproc=1 timeout 60 echo unbound`
	// A tight limit of the user's is no fault of the host.
	limits := Limits{MaxMemoryBytes: s.limits.MaxMemoryBytes, MaxProcesses: max(s.limits.MaxProcesses, 3), MaxFileBytes: s.limits.MaxFileBytes}.withDefaults()
	limits.MaxCPU = max(s.limits.MaxCPU, time.Second)
	out, err := s.run(ctx, job{argv: []string{"/bin/sh", "-c", script, s.jail.prlimit}, roots: s.roots, limits: limits})
	switch {
	case errors.Is(err, errAsRoot):
		return err
	case err != nil:
		return fmt.Errorf("%w; this needs bubblewrap 0.8 or later, Linux 5.14 or later, and user namespaces: set the sysctl "+
			"user.max_user_namespaces above 0, and let AppArmor or the container's seccomp profile allow them to bwrap", err)
	case out.stopped != "" || !strings.Contains(out.output, "started\n"):
		return fmt.Errorf("no command starts within the limits (%s); each must be enough for a shell, and within this process's own (ulimit -H -a)",
			cmp.Or(strings.TrimSpace(out.output), fmt.Sprint("exit code ", out.exitCode)))
	case strings.Contains(out.output, "unbound\n"):
		return errors.New("the limit on processes does not bind this user; run the program as an ordinary one")
	}
	return nil
}
