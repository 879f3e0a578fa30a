"""The agent aml-specialist. Run several, and they share the work: python specialist.py [--help]"""

import argparse
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from confluent_kafka import Consumer, TopicPartition
from link import KAFKA, Link, Record, Refused


def review(handoff: Record, seconds: float) -> Record:
    """Your agent goes here. It returns the body of an answer."""
    time.sleep(seconds)
    facts = handoff["hops"][0]["context"].get("facts", {})
    if facts.get("deposits", 0) > facts.get("days", 0):
        return {"choice": "report", "rationale": "More than one deposit a day, each just under the limit"}
    return {"choice": "clear", "rationale": "The deposits are spread out"}


class Specialist:
    def __init__(self, lease_seconds: float, case_seconds: float) -> None:
        self.lease_seconds = lease_seconds
        self.case_seconds = case_seconds
        self.link = Link("aml-specialist")
        self.pool = ThreadPoolExecutor(1)
        self.offers = Consumer(
            {
                **KAFKA,
                "group.id": self.link.topic,
                "auto.offset.reset": "earliest",
                # An offer is not sent twice, so its offset is stored only when its claim has been decided.
                "enable.auto.offset.store": False,
                "session.timeout.ms": 10_000,
                "heartbeat.interval.ms": 1000,
            }
        )
        self.offers.subscribe([self.link.topic], on_assign=self.on_assign)

    def on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign(partitions)
        consumer.resume(partitions)
        print("partitions", [each.partition for each in partitions], flush=True)

    def run(self) -> None:
        while True:
            message = self.offers.poll(1)
            record = self.link.read(message)
            grant = self.claim(record) if record.get("type") == "handoff.offered" else None
            if record:
                self.offers.store_offsets(message)
            # From here on the lease brings the work back, should this process die.
            if grant:
                self.work(grant, record["handoff"])

    def claim(self, offer: Record) -> Record | None:
        held = {"request_id": offer["request_id"], "lease": offer["lease"]}
        try:
            return self.link.send("handoff.claim", **held, lease_seconds=self.lease_seconds)
        except Refused as refusal:
            print("skipped", offer["request_id"], refusal.code, flush=True)
            return None

    def work(self, grant: Record, handoff: Record) -> None:
        """The handoff is the offer's: the reply to a claim does not repeat the context."""
        held = {"request_id": grant["request_id"], "lease": grant["lease"]}
        print("claimed", grant["request_id"], flush=True)
        case = self.pool.submit(review, handoff, self.case_seconds)
        try:
            self.keep_alive(case, held)
            self.report(case, held)
        except Refused as refusal:
            print("dropped", grant["request_id"], refusal, flush=True)
        self.offers.resume(self.offers.assignment())

    def report(self, case: Future[Record], held: Record) -> None:
        try:
            self.link.send("handoff.answer", **held, **case.result())
            print("answered", held["request_id"], flush=True)
        except Exception as error:
            # The source is told at once. Where the lease was lost, this is refused too.
            self.link.send("handoff.fail", **held, error={"code": "handler_error"})
            print("failed", held["request_id"], repr(error), flush=True)

    def keep_alive(self, case: Future[Record], held: Record) -> None:
        """A case may outlast the lease and Kafka's poll interval, so both are renewed while it runs."""
        while not wait([case], timeout=min(self.lease_seconds / 4, 10)).done:
            self.link.send("handoff.heartbeat", **held)
            message = self.offers.poll(0)
            if message is not None and not message.error():
                # Not now: leave it in its partition.
                place = TopicPartition(message.topic(), message.partition(), message.offset())
                self.offers.pause([place])
                self.offers.seek(place)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lease-seconds", type=float, default=60, help="how soon a dead replica loses its case")
    parser.add_argument("--case-seconds", type=float, default=1, help="how long the stand-in review takes")
    specialist = Specialist(**vars(parser.parse_args()))
    try:
        specialist.run()
    except KeyboardInterrupt:
        specialist.offers.close()


if __name__ == "__main__":
    main()
