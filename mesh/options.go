package mesh

import "github.com/agentmesh/agentmesh/run"

const defaultMaxSteps = 100

// Option configures a pipeline as it is compiled.
type Option func(*settings)

type settings struct {
	maxSteps int
	host     *run.Host
}

// WithMaxSteps sets how often one run may visit any one node. It bounds loops,
// and leaves long chains alone. The default is 100.
func WithMaxSteps(n int) Option { return func(s *settings) { s.maxSteps = n } }

// WithHost has host watch and drain the pipeline's runs. Package fxmodule sets it.
func WithHost(host *run.Host) Option { return func(s *settings) { s.host = host } }

// RunOption configures one run.
type RunOption func(*run.Options)

// WithRunID names the run, such as after the request that it serves. The default
// is random. A pipeline that runs inside another run keeps that run's id.
func WithRunID(id string) RunOption { return func(o *run.Options) { o.ID = id } }
