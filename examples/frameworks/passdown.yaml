agents:
  support-agent: {}
humans:
  reviewer-1: { roles: [support-lead] }
fallback: { role: support-lead }
