package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// Claim is what is said to have been done, and what was seen of it.
type Claim struct {
	Output string
	// Evidence still holds. Void is what a later change has overtaken.
	Evidence, Void []run.Evidence
}

// newClaim sorts evidence by whether it still holds.
func newClaim(output string, evidence []run.Evidence) Claim {
	c := Claim{Output: output}
	for _, e := range evidence {
		if e.Void {
			c.Void = append(c.Void, e)
		} else {
			c.Evidence = append(c.Evidence, e)
		}
	}
	return c
}

// Verifier judges work by its evidence, outside the model that did it.
type Verifier struct {
	Name string
	// Verify returns nil to accept the claim, or [Unverified] to refuse it. Any
	// other error means that it could not judge.
	Verify func(ctx context.Context, claim Claim) error
}

// Unverified refuses a claim. An agent's model reads the reason.
func Unverified(reason string) error { return &VerificationError{Reason: reason} }

// VerificationError is a claim that a verifier refused.
type VerificationError struct {
	Verifier string
	Reason   string
}

// Error names the verifier and its reason.
func (e *VerificationError) Error() string {
	return fmt.Sprintf("verifier %q is not satisfied: %s", e.Verifier, e.Reason)
}

// Verify puts the [Claim] of output and evidence to each verifier in turn, and returns
// the first refusal as a [*VerificationError]. An agent does this for its task's
// verifiers; a node can do it with the evidence of a result, or of [EvidenceOf].
func Verify(ctx context.Context, output string, evidence []run.Evidence, verifiers ...Verifier) error {
	claim := newClaim(output, evidence)
	for _, v := range verifiers {
		if err := v.judge(ctx, claim); err != nil {
			return err
		}
	}
	return nil
}

func (v Verifier) judge(ctx context.Context, claim Claim) (err error) {
	scope, err := engine.Begin(ctx, engine.Verification, v.Name, engine.Options{})
	if err != nil {
		return err
	}
	defer func() { scope.End(err) }()
	defer engine.Recover(&err)
	// A replay sees evidence that later writes have voided, so it keeps to the verdict.
	refusal, err := journal.Memo(scope, "verdict", [2]string{v.Name, claim.Output}, func(ctx context.Context) (*string, error) {
		err := v.Verify(ctx, claim)
		if refusal, ok := errors.AsType[*VerificationError](err); ok && refusal.Verifier == "" {
			return &refusal.Reason, nil
		}
		return nil, err
	})
	switch {
	case err != nil:
		return fmt.Errorf("verifier %q: %w", v.Name, err)
	case refusal != nil:
		return &VerificationError{v.Name, *refusal}
	}
	return nil
}

// EvidenceOf returns the evidence so far of the whole run that ctx belongs to.
func EvidenceOf(ctx context.Context) []run.Evidence {
	if scope := engine.From(ctx); scope != nil {
		return scope.Root().Record().Evidence
	}
	return nil
}

// Passed is satisfied if the latest evidence of this kind and subject has the
// exit code 0, and nothing has changed since. It reads no prose.
func Passed(kind, subject string) Verifier {
	about := func(e run.Evidence) bool { return e.Kind == kind && e.Subject == subject }
	what := fmt.Sprintf("the %s %q", kind, subject)
	stale := func() error { return Unverified("something has changed since " + what + ", so it must be run again") }
	return Verifier{Name: subject, Verify: func(_ context.Context, claim Claim) error {
		for _, e := range slices.Backward(claim.Evidence) {
			switch {
			case !about(e):
			case slices.ContainsFunc(claim.Void, func(v run.Evidence) bool { return about(v) && v.At.After(e.At) }):
				return stale()
			case e.ExitCode == nil:
				return Unverified(what + " gave no exit code")
			case *e.ExitCode != 0:
				return Unverified(fmt.Sprintf("%s ended with exit code %d", what, *e.ExitCode))
			default:
				return nil
			}
		}
		if slices.ContainsFunc(claim.Void, about) {
			return stale()
		}
		return Unverified(what + " has not been run")
	}}
}
