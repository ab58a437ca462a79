name: Review
agents:
  legal:
    agentFile: agents/lawyer.yaml
  style:
    agent: {role: Editor, goal: Find what is unclear.}
  verdict:
    dependsOn: [legal, style]
    agent: {role: Chair}
    outputMode: Structured
    structuredOutputType: Verdict
