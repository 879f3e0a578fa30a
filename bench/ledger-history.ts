// A ledger of a given size, made by the real rules and the real ledger from handoffs that a person answers.
import { createWriteStream, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { recordsPath, saveCheckpoint } from '../audit/export/folder.ts';
import { PastState } from '../audit/replay/past-state.ts';
import { Bus } from '../bus/bus.ts';
import { appendAll } from '../bus/log/batches.ts';
import { permanentTopic, TOPIC } from '../bus/log/topics.ts';
import type { Closable, Log } from '../bus/ports.ts';
import { realRuntime, sleep, stampOf, type Runtime } from '../bus/runtime.ts';
import { SqliteLog } from '../bus/sqlite/log.ts';
import { SqliteStore } from '../bus/sqlite/store.ts';
import { propose } from '../core/engine/decisions.ts';
import { EMPTY_TIP, tipAfter } from '../core/engine/winners.ts';
import { intake, prepare, serviceActor, type PreparedCommand, type Submission } from '../core/intake/intake.ts';
import { stripAddresses } from '../core/policy/addresses.ts';
import { parsePolicy } from '../core/policy/parse.ts';
import { readCheckpoint, type Checkpoint } from '../core/proofs/checkpoint.ts';
import type { CheckpointSigner } from '../services/ledger/checkpoint-signer.ts';
import { startLedger } from '../services/ledger/ledger.ts';
import type { LedgerShard } from '../services/ledger/shard.ts';

const POLICY = '{ agents: { triage: {} }, humans: { reviewer: {} }, fallback: { human: reviewer } }';
const DECISIONS_AT_ONCE = 2000;

const REQUEST = {
  idempotency_key: 'triage-1',
  handoff_reason: 'confidence_threshold',
  title: 'Possible structuring on one account',
  context: {
    summary: 'Nine cash deposits just under the reporting limit in six days.',
    facts: { deposits: 9 },
    pointers: ['txn://4471'],
    trace: [{ kind: 'tool_call', name: 'list_deposits', input: {}, output: { count: 9 } }],
  },
  signals: { rule_engine: 0.6, model_judgment: 0.75, data_completeness: 0.85 },
  question: {
    text: 'Is this structuring?',
    choices: [
      { id: 'report', label: 'Report it', effect: 'I draft a report' },
      { id: 'clear', label: 'Clear it', effect: 'I close the alert' },
    ],
  },
};

export interface BuiltLedger extends Closable {
  shard: LedgerShard;
  checkpoint: Checkpoint;
  key: string;
  /** The folder of its export. */
  exported: string;
}

function* commands(runtime: Runtime): Generator<PreparedCommand, never> {
  const { policy, text } = stripAddresses(parsePolicy(POLICY), 'bench');
  const body = { policy, text, at_start: true };
  yield prepare({ type: 'policy.apply', actor: serviceActor('router'), body }, 1, stampOf(runtime));
  const send = (submission: Submission): PreparedCommand => intake(submission, policy, 1, stampOf(runtime));
  const agent = { kind: 'agent', id: 'triage', authenticated_by: 'token' } as const;
  const person = { kind: 'human', id: 'reviewer', authenticated_by: 'token' } as const;
  for (let task = 0; ; task++) {
    const request = send({ type: 'handoff.request', actor: agent, body: { ...REQUEST, task_id: `task-${task}` } });
    yield request;
    const { request_id } = request.command;
    yield send({ type: 'handoff.answer', actor: person, request_id, body: { choice: 'report' } });
  }
}

/** Appends decisions with at least this many events. Returns how many they have. */
async function fill(log: Log, runtime: Runtime, records: number): Promise<number> {
  const [state, source] = [new PastState(), commands(runtime)];
  let [tip, events] = [EMPTY_TIP, 0];
  while (events < records) {
    const batch: { value: string }[] = [];
    while (batch.length < DECISIONS_AT_ONCE && events < records) {
      const { command, text } = source.next().value;
      const proposed = propose(state, tip, { offset: tip.next_command, timeMs: runtime.now(), text, command });
      if (proposed.decision.reply.error) throw new Error(proposed.decision.reply.error.message);
      state.commit(proposed.state.changes, proposed.decision.time);
      tip = tipAfter(proposed.decision);
      events += proposed.decision.events.length;
      batch.push({ value: proposed.text });
    }
    await appendAll(log, TOPIC.events, 0, batch);
  }
  return events;
}

export async function buildLedger(folder: string, records: number): Promise<BuiltLedger> {
  const exported = join(folder, 'export');
  mkdirSync(exported, { recursive: true });
  const runtime = realRuntime();
  const [log, store] = [new SqliteLog(join(folder, 'log.db')), new SqliteStore(join(folder, 'store.db'))];
  await log.ensureTopics([TOPIC.events, TOPIC.checkpoints].map((name) => permanentTopic(name, 1)));
  const size = await fill(log, runtime, records);
  const ledger = await startLedger(new Bus(log, store, runtime, { id: 'bench', partitions: 1 }), {
    folder: join(folder, 'ledger'),
    keys: { seeds: [Buffer.from(runtime.random(), 'hex')], retired: [] },
    onFatal(error) {
      throw error;
    },
  });
  const [shard, checkpointSigner] = [ledger.shards[0] as LedgerShard, ledger.checkpointSigners[0] as CheckpointSigner];
  while (shard.head.size < size) await sleep(runtime, 100);
  const checkpoint = readCheckpoint((await checkpointSigner.sign()).checkpoint);
  saveCheckpoint(exported, checkpoint);
  await pipeline(shard.files.stream(0, shard.head.bytes), createWriteStream(recordsPath(exported, 0)));
  const close = async (): Promise<void> => {
    for (const part of [ledger, store, log]) await part.close();
  };
  return { shard, checkpoint, exported, key: ledger.keyring.signers[0]?.verifierKey ?? '', close };
}
