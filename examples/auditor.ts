// An auditor with nothing but read access to two topics, and the ledger's public key:
//   PASSDOWN_KAFKA_BROKERS=… npx tsx examples/auditor.ts "$KEY"
// It checks that the events are those that the ledger signed, and that only people settled supervised handoffs.
import { ProofError } from 'passdown';
import { KafkaAuditor } from 'passdown/kafka';

const [key] = process.argv.slice(2);
if (!key) throw new Error('Give the verifier key, as `passdown ledger key` prints it');

const auditor = new KafkaAuditor();
try {
  const signed = new Map((await auditor.verify(key)).map(({ shard, size }) => [shard, size]));
  const supervised = new Set<string | undefined>();
  const signoffs = new Map<string, number>();
  const findings: string[] = [];
  const events = { signed: 0, not_yet_signed: 0 };

  for await (const { shard, seq, event } of auditor.events()) {
    events[seq < (signed.get(shard) ?? 0) ? 'signed' : 'not_yet_signed']++;
    if (event.type === 'hop.added' && event.data.hop.transfer_mode === 'supervised') supervised.add(event.request_id);
    if (event.type === 'signoff.added') signoffs.set(event.data.human, (signoffs.get(event.data.human) ?? 0) + 1);
    if (event.type === 'handoff.completed' && supervised.delete(event.request_id) && event.actor.kind !== 'human') {
      findings.push(`${event.request_id} was supervised, and ${event.actor.id} settled it`);
    }
  }

  console.log(JSON.stringify({ events, signoffs: Object.fromEntries(signoffs), findings }, null, 2));
  if (findings.length > 0) process.exitCode = 1;
} catch (error) {
  if (!(error instanceof ProofError)) throw error;
  console.error(`The record does not hold up: ${error.message}`);
  process.exitCode = 1;
} finally {
  await auditor.close();
}
