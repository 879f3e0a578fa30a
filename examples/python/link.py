"""An agent's link to Passdown: commands out on one topic, and replies back on another."""

import json
import os
import time
import uuid
from collections.abc import Callable
from typing import Any

from confluent_kafka import Consumer, KafkaException, Message, Producer, TopicPartition

Record = dict[str, Any]

KAFKA = {"bootstrap.servers": os.environ.get("PASSDOWN_KAFKA_BROKERS", "127.0.0.1:9092")}
PREFIX = os.environ.get("PASSDOWN_TOPIC_PREFIX", "passdown").rstrip(".")
REGISTRY_URL = os.environ.get("PASSDOWN_SCHEMA_REGISTRY_URL")
REPLY_SECONDS = 10


class Refused(Exception):
    def __init__(self, error: Record) -> None:
        super().__init__(f"{error['message']} [{error['code']}]")
        self.code: str = error["code"]


def codec(writes: str, reads: str) -> tuple[Callable[[Record], bytes], Callable[[bytes], Record]]:
    """Plain JSON, or the registry's serializer with the schemas that Passdown has registered."""
    if not REGISTRY_URL:
        return lambda record: json.dumps(record).encode(), json.loads

    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
    from confluent_kafka.serialization import MessageField, SerializationContext

    registry = SchemaRegistryClient({"url": REGISTRY_URL})
    serialize = JSONSerializer(None, registry, conf={"auto.register.schemas": False, "use.latest.version": True})
    deserialize = JSONDeserializer(None, schema_registry_client=registry)
    return (
        lambda record: serialize(record, SerializationContext(writes, MessageField.VALUE)),
        lambda value: deserialize(value, SerializationContext(reads, MessageField.VALUE)),
    )


class Link:
    def __init__(self, agent: str) -> None:
        self.topic = f"{PREFIX}.agent.{agent}"
        self._requests = f"{PREFIX}.requests.{agent}"
        self._encode, self._decode = codec(self._requests, self.topic)
        self._producer = Producer({**KAFKA, "enable.idempotence": True})
        # A reply must reach the process that asked, so this consumer reads every partition and joins no group.
        self._mailbox = Consumer({**KAFKA, "group.id": self.topic, "enable.auto.commit": False})
        partitions = self._mailbox.list_topics(self.topic, timeout=30).topics[self.topic].partitions
        if not partitions:
            raise RuntimeError(f"There is no topic {self.topic}. Is {agent} in the policy, and is the prefix right?")
        self._mailbox.assign([self._end_of(partition) for partition in partitions])

    def _end_of(self, partition: int) -> TopicPartition:
        _, end = self._mailbox.get_watermark_offsets(TopicPartition(self.topic, partition), timeout=30)
        return TopicPartition(self.topic, partition, end)

    def read(self, message: Message | None) -> Record:
        """Empty for no message, and for an error that the client recovers from by itself."""
        if message is not None and message.error() and message.error().fatal():
            raise KafkaException(message.error())
        return {} if message is None or message.error() else self._decode(message.value())

    def wait_for(self, wanted: Record, seconds: float) -> Record | None:
        """The next record that has these fields."""
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            record = self.read(self._mailbox.poll(0.5))
            if wanted.items() <= record.items():
                return record
        return None

    def send(self, type: str, **body: Any) -> Record:
        """Returns Passdown's reply. Until it comes the command is sent again, under one id, and takes effect once."""
        command_id = str(uuid.uuid4())
        value = self._encode({"type": type, "command_id": command_id, **body})
        while True:
            self._producer.produce(self._requests, value)
            self._producer.flush(REPLY_SECONDS)
            reply = self.wait_for({"in_reply_to": command_id}, REPLY_SECONDS)
            if reply and "error" in reply:
                raise Refused(reply["error"])
            if reply:
                return reply

    def close(self) -> None:
        self._mailbox.close()
