# yaml-language-server: $schema=./workflow.schema.json
name: Review
description: Three reviewers read a proposal, and a chair decides on it.

settings:
  maxConcurrency: 3
  budget:
    maxCost: "0.50" # dollars, for one run

agents:
  # Nodes that depend on nothing start together. With no task, they get the input.
  accuracy:
    agentFile: agents/reviewer.yaml
    runConfig:
      systemInstructions:
        append: Look for claims that are wrong or unsupported.
  clarity:
    agentFile: agents/reviewer.yaml
    runConfig:
      systemInstructions:
        append: Look for what a newcomer would misread.
  risk:
    agentFile: agents/reviewer.yaml
    runConfig:
      systemInstructions:
        append: Look for what could go wrong, and what that would cost.

  # With no task, this one gets the input and the outputs of dependsOn.
  summary:
    dependsOn: [accuracy, clarity, risk]
    collector: true
    agent:
      role: Editor
      goal: Merge the reviews into one list of findings, the gravest first.

  verdict:
    dependsOn: [summary]
    agent:
      role: Chair
      goal: Decide whether the proposal can go ahead.
    task: |
      The proposal:
      {{ input }}

      The findings:
      {{ outputs.summary }}
    maxRetries: 1
    outputMode: Structured
    structuredOutputSchema:
      type: object
      properties:
        decision: {type: string, enum: [approve, revise, reject]}
        reason: {type: string}
        changes: {type: array, items: {type: string}}
      required: [decision, reason, changes]
      additionalProperties: false
