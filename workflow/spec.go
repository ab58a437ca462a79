package workflow

import (
	"encoding/json"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/strict"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// The types in this file are the format. Package strict reads files into them, and
// draws the schema for editors from them.

type workflowSpec struct {
	Name          string               `json:"name" doc:"Names the pipeline and its stored runs. The default is the name of the file."`
	Description   string               `json:"description" min:"0"`
	InputSchema   json.RawMessage      `json:"input_schema" doc:"A JSON Schema. With it the input is JSON, and is checked before anything runs."`
	Agents        strict.Map[nodeSpec] `json:"agents" required:"true" doc:"The nodes, by name."`
	Settings      settingsSpec         `json:"settings"`
	Workspace     *Workspace           `json:"workspace" doc:"Folders for the file tools."`
	WorkspaceFile string               `json:"workspace_file" doc:"A file that holds the workspace."`
}

type settingsSpec struct {
	MaxConcurrency int            `json:"max_concurrency" doc:"How many nodes and items of a run may work at once. The default is 32."`
	MaxSteps       int            `json:"max_steps" doc:"How often a run may come to one node. The default is 100."`
	DefaultModel   string         `json:"default_model" doc:"For agents that state none."`
	Defaults       attemptsSpec   `json:"defaults" doc:"For nodes that do not state these themselves."`
	Budget         harness.Budget `json:"budget" doc:"Limits a whole run."`
	Policy         *policySpec    `json:"policy" doc:"Narrows what the host allows."`
}

type nodeSpec struct {
	workSpec
	attemptsSpec
	Description  string         `json:"description" min:"0"`
	DependsOn    []string       `json:"depends_on" doc:"The nodes that must end first. Nodes with none start together."`
	When         string         `json:"when" doc:"An expression. If it is false, the node is left out."`
	Approval     string         `json:"approval" doc:"A template. A person must say yes to it before the node works."`
	Map          *mapSpec       `json:"map" doc:"Does the work once for each item of a list."`
	Loop         *loopSpec      `json:"loop" doc:"Goes back to an earlier node after this one."`
	Fallback     string         `json:"fallback" doc:"The recovery node that runs if this one fails."`
	RecoveryOnly bool           `json:"recovery_only" doc:"The node runs only as another's fallback."`
	Collector    bool           `json:"collector" doc:"The node runs even after nodes that were skipped or left out."`
	Distributed  bool           `json:"distributed" doc:"On a cluster, any worker may do the node."`
	Budget       harness.Budget `json:"budget" doc:"Limits each attempt of the node."`
	Policy       *policySpec    `json:"policy" doc:"Narrows what the node may do."`
	Undo         *workSpec      `json:"undo" doc:"Compensates for the node if the run fails later."`
}

// workSpec is what a node does. It has exactly one source.
type workSpec struct {
	agentSource
	Node         string         `json:"node" doc:"Go code of the host, by name."`
	Tool         string         `json:"tool" doc:"A tool to call, with no model. That of an MCP server is SERVER__TOOL."`
	Arguments    map[string]any `json:"arguments" doc:"For the tool. Each text in them is a template."`
	Workflow     *workflowSpec  `json:"workflow" doc:"An inner workflow, whose input is the task."`
	WorkflowFile string         `json:"workflow_file"`
	Text         string         `json:"text" min:"0" doc:"A template, which is itself the output."`
	Ask          string         `json:"ask" doc:"A template: a question whose answer, from a person, is the output."`

	Task           string          `json:"task" doc:"A template. The default is the input and the outputs of dependsOn."`
	ExpectedOutput string          `json:"expected_output" doc:"A template: what the answer should look like."`
	Guardrails     []guardrailSpec `json:"guardrails"`
	Verifiers      []string        `json:"verifiers" doc:"Verifiers of the host, by name."`
	MaxRetries     int             `json:"max_retries" min:"0" doc:"How often a rejected answer may be given again. The default is 0."`
	RunConfig      runConfigSpec   `json:"run_config" doc:"Settings of this node over those of its agent."`

	OutputMode             string          `json:"output_mode" enum:"Text Structured"`
	StructuredOutputType   string          `json:"structured_output_type" doc:"A type of the host, by name."`
	StructuredOutputSchema json.RawMessage `json:"structured_output_schema" doc:"A JSON Schema."`
	StructuredOutputMode   string          `json:"structured_output_mode" enum:"Native Tool" doc:"The provider's own structured output, which is the default, or a tool that takes the answer."`
}

type agentSource struct {
	Agent     *agentSpec `json:"agent"`
	AgentFile string     `json:"agent_file" doc:"A file that holds the agent, from the folder of this one."`
}

type agentSpec struct {
	modelSpec
	Name             string         `json:"name" doc:"For events and bills. The default is the role, or else the node's name."`
	Role             string         `json:"role" min:"0"`
	Goal             string         `json:"goal" min:"0"`
	Backstory        string         `json:"backstory" min:"0"`
	Instructions     string         `json:"instructions" min:"0" doc:"Added to the system prompt word for word."`
	Delegates        []agentSource  `json:"delegates" doc:"Agents to which this one can hand a task." advice:"a remote agent is a tool of the host, and goes under tools"`
	MaxParallelTools int            `json:"max_parallel_tools"`
	Cheapest         *cheapestSpec  `json:"cheapest" doc:"Takes, for each turn, the cheapest model that can serve it."`
	Escalate         []string       `json:"escalate" doc:"Models to move to, one for each rejected answer."`
	Compact          string         `json:"compact" enum:"Trim Summarize" doc:"What to do as the messages outgrow the model's context."`
	CanGiveUp        bool           `json:"can_give_up"`
	Budget           harness.Budget `json:"budget" doc:"Limits each run of the agent."`
}

// modelSpec is what both an agent and a node's runConfig can say.
type modelSpec struct {
	Model    string        `json:"model" doc:"An id such as openai/gpt-5-mini, or a name that the host knows."`
	Routing  routingSpec   `json:"routing"`
	Options  model.Options `json:"options"`
	Tools    []string      `json:"tools" doc:"Tools of the host or of the workspace, by name. Those of an MCP server are SERVER__TOOL, or a pattern such as SERVER__*."`
	MaxTurns int           `json:"max_turns" doc:"The default is 25."`
}

type runConfigSpec struct {
	modelSpec
	SystemInstructions instructionsSpec `json:"system_instructions"`
	Context            contextSpec      `json:"context"`
}

type instructionsSpec struct {
	Override string `json:"override" min:"0" doc:"Takes the place of the agent's instructions."`
	Append   string `json:"append" min:"0"`
}

type contextSpec struct {
	Properties map[string]json.RawMessage `json:"properties" doc:"Values for templates, as context.NAME, and for the host's tools."`
}

type routingSpec struct {
	Prefer                   string               `json:"prefer" enum:"LowCost LowLatency HighThroughput ToolAccuracy"`
	Order                    []string             `json:"order" doc:"Providers to try first."`
	Only                     []string             `json:"only"`
	Ignore                   []string             `json:"ignore"`
	Quantizations            []string             `json:"quantizations"`
	AllowFallbacks           *bool                `json:"allow_fallbacks"`
	RequireParameters        *bool                `json:"require_parameters"`
	SortAcrossModels         *bool                `json:"sort_across_models"`
	DenyDataCollection       bool                 `json:"deny_data_collection"`
	RequireZeroDataRetention bool                 `json:"require_zero_data_retention"`
	RequireDistillable       bool                 `json:"require_distillable"`
	MaxPrice                 *routing.Price       `json:"max_price" doc:"In dollars; for prompt and completion, for a million tokens."`
	PreferLatencyBelow       *routing.Percentiles `json:"prefer_latency_below" doc:"In seconds."`
	PreferThroughputAbove    *routing.Percentiles `json:"prefer_throughput_above" doc:"In tokens a second."`
}

type cheapestSpec struct {
	Authors            []string  `json:"authors"`
	Reasoning          bool      `json:"reasoning"`
	MinContext         int       `json:"min_context"`
	MaxPromptPrice     model.USD `json:"max_prompt_price" doc:"For a million tokens."`
	MaxCompletionPrice model.USD `json:"max_completion_price" doc:"For a million tokens."`
	IncludeFree        bool      `json:"include_free"`
}

type guardrailSpec struct {
	Name      string `json:"name" doc:"A guardrail of the host."`
	MinLength int    `json:"min_length" doc:"In characters."`
	MaxLength int    `json:"max_length" doc:"In characters."`
	Pattern   string `json:"pattern" doc:"A regular expression that the answer must match somewhere."`
}

type attemptsSpec struct {
	Timeout time.Duration `json:"timeout" doc:"Limits each attempt."`
	Retry   *retrySpec    `json:"retry"`
	OnError string        `json:"on_error" enum:"Stop Isolate SkipDependents Fallback" doc:"The default is Stop."`
}

type retrySpec struct {
	MaxAttempts   int           `json:"max_attempts" doc:"With the first. The default is 3."`
	InitialDelay  time.Duration `json:"initial_delay"`
	MaxDelay      time.Duration `json:"max_delay"`
	OnlyTransient bool          `json:"only_transient"`
	Errors        []string      `json:"errors" doc:"Retries only these kinds of error."`
	RepeatWrites  bool          `json:"repeat_writes" doc:"Also retries an attempt in which a tool has changed something."`
}

type mapSpec struct {
	attemptsSpec
	Over           string `json:"over" required:"true" doc:"An expression that gives the list."`
	MaxConcurrency int    `json:"max_concurrency"`
	Distributed    bool   `json:"distributed" doc:"On a cluster, the items spread over the workers."`
}

type loopSpec struct {
	To        string `json:"to" doc:"The first node of the loop. The default is this one."`
	While     string `json:"while" doc:"An expression. The loop goes on while it is true."`
	MaxPasses int    `json:"max_passes" doc:"The run leaves the loop after this many passes, and goes on."`
}

// policySpec narrows only by the keys that it has.
type policySpec struct {
	Tools             []string      `json:"tools" doc:"Patterns of the tools that may be used."`
	Resources         []string      `json:"resources" doc:"Patterns of what may be touched."`
	ReadOnlyResources []string      `json:"read_only_resources" doc:"Patterns of what may only be read."`
	Network           *bool         `json:"network"`
	Approve           []string      `json:"approve" enum:"read write network" doc:"Each call with such an effect needs a person's approval."`
	ApproveWithin     time.Duration `json:"approve_within"`
}
