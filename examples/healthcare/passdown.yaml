# Patient data stays in the clinic's records. A fact or a tool's output that is not a pointer, a number or a boolean is refused.
pii: pointers_only
agents:
  intake: {}
  triage: { capabilities: [clinical.triage] }
  pharmacy: { capabilities: [clinical.medication] }
humans:
  nurse-1: { roles: [nurse] }
  charge-nurse-1: { roles: [charge-nurse] }
routes:
  - name: clinical-decision
    when: { reason: [policy_requires_human] }
    steps:
      - { role: nurse, within: 15m }
      - { role: charge-nurse, within: 15m }
  - name: triage
    when: { capability: clinical.triage }
    steps:
      - { agent: triage, mode: warm, within: 1m }
      - { role: nurse, mode: supervised, within: 15m }
  # Cold: the pharmacy agent gets the question and the pointers, and nothing that the others wrote.
  - name: medication
    when: { capability: clinical.medication }
    steps:
      - { agent: pharmacy, mode: cold, within: 1m }
      - { role: nurse, mode: supervised, within: 15m }
fallback: { role: nurse, mode: supervised }
