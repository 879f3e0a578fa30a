import { Passdown, type Client } from 'passdown';

/** Over Kafka where PASSDOWN_KAFKA_BROKERS is set, and otherwise over HTTP with PASSDOWN_URL and PASSDOWN_TOKEN. */
export async function connect(agent: string): Promise<Client> {
  if (!process.env.PASSDOWN_KAFKA_BROKERS) return new Passdown();
  const { KafkaPassdown } = await import('passdown/kafka');
  return new KafkaPassdown({ agent });
}
