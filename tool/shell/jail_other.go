//go:build !linux

package shell

import (
	"context"
	"fmt"
	"runtime"
)

type jail struct{}

func (jail) refusal() error {
	return fmt.Errorf("bubblewrap needs Linux, and this is %s; run the program in a Linux virtual machine", runtime.GOOS)
}

func (s *Sandbox) prepare(context.Context) error { return s.jail.refusal() }

func (s *Sandbox) run(context.Context, job) (outcome, error) { return outcome{}, s.jail.refusal() }
