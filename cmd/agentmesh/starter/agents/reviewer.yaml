# yaml-language-server: $schema=../workflow.schema.json#/$defs/agent
role: Reviewer
goal: Find what must change before a proposal goes ahead.
instructions: Give at most five findings. Quote the words that each is about.
# model: anthropic/claude-sonnet-4.6
