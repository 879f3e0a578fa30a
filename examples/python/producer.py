"""Hands one alert off as the agent aml-triage, and waits for the result: python producer.py ALERT"""

import sys

from link import Link, Record


def hand_off(link: Link, request: Record) -> Record:
    """The same request always finds the same handoff, so it is safe to ask again, also after a restart."""
    while True:
        request_id = link.send("handoff.request", **request)["request_id"]
        result = link.wait_for({"type": "handoff.result", "request_id": request_id}, seconds=300)
        if result:
            return result["handoff"]


def main(alert: str = "4471") -> None:
    link = Link("aml-triage")
    handoff = hand_off(
        link,
        {
            "task_id": f"aml-{alert}",
            "idempotency_key": "python-triage-1",
            "handoff_reason": "confidence_threshold",
            "capability": "aml.structuring",
            "title": "Possible structuring on one account",
            "context": {
                "summary": "Nine cash deposits just under the reporting limit in six days.",
                "facts": {"deposits": 9, "days": 6},
                "pointers": [f"txn://{alert}"],
            },
            "signals": {"rule_engine": 0.6, "model_judgment": 0.75, "data_completeness": 0.85},
            "question": {
                "text": "Is this structuring?",
                "choices": [{"id": "report", "label": "Report it"}, {"id": "clear", "label": "Clear it"}],
            },
        },
    )
    link.close()
    # Only a completed handoff has a choice.
    print(handoff["status"], handoff.get("choice", "with no choice"))


if __name__ == "__main__":
    main(*sys.argv[1:])
