// How verification, replay and proofs fare on a large ledger, beside one a tenth of its size.
//   npm run bench:ledger [-- RECORDS]
import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { decodeHashes, provesConsistency, provesInclusion } from '../core/proofs/paths.ts';
import { consistencyProof, inclusionProof } from '../services/ledger/prover.ts';
import { buildLedger, type BuiltLedger } from './ledger-history.ts';

const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
/** On Linux `maxRSS` starts at the parent's peak, so the kernel's own figure for this process takes its place. */
const REPORT_USAGE = `data:text/javascript,${encodeURIComponent(`
  import { readFileSync } from 'node:fs';
  process.on('exit', () => {
    const usage = process.resourceUsage();
    if (process.platform === 'linux') usage.maxRSS = parseInt(readFileSync('/proc/self/status', 'utf8').split('VmHWM:')[1]);
    console.log(JSON.stringify(usage));
  });`)}`;
const [ROUNDS, PROOFS_A_ROUND] = [20, 25];

/** Runs the shipped command in a process of its own. It rejects unless that exits with 0. */
async function timeCommand({ checkpoint: { size } }: BuiltLedger, args: string[]): Promise<object> {
  const started = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', REPORT_USAGE, MAIN, '--json', ...args]);
  const wall = (performance.now() - started) / 1000;
  const usage = JSON.parse(stdout.trim().split('\n').at(-1) ?? '') as NodeJS.ResourceUsage;
  const cpu = (usage.userCPUTime + usage.systemCPUTime) / 1e6;
  return {
    records: size,
    'wall s': +wall.toFixed(1),
    'CPU s': +cpu.toFixed(1),
    'a second': Math.round(size / wall),
    'a CPU second': Math.round(size / cpu),
    'peak MB': Math.round((usage.maxRSS * 1024) / 1e6),
  };
}

/** Each makes a proof at a random place, and gives the way to check it. */
const PROOFS = {
  async inclusion({ shard, checkpoint }: BuiltLedger): Promise<() => Promise<boolean>> {
    const seq = randomInt(checkpoint.size);
    const proof = await inclusionProof(shard, seq, checkpoint.size);
    return async () => provesInclusion(await shard.rootOf(seq, seq + 1), seq, checkpoint, decodeHashes(proof));
  },
  async consistency({ shard, checkpoint }: BuiltLedger): Promise<() => Promise<boolean>> {
    const size = randomInt(1, checkpoint.size);
    const proof = await consistencyProof(shard, size, checkpoint.size);
    return async () => provesConsistency({ size, root: await shard.rootOf(0, size) }, checkpoint, decodeHashes(proof));
  },
};

/** The two ledgers take turns, so that a busy moment costs both alike. */
async function timeProofs(kind: keyof typeof PROOFS, ledgers: BuiltLedger[]): Promise<Record<string, object>> {
  const spent = ledgers.map((ledger) => ({ ledger, wallMs: 0, cpuMs: 0 }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const total of spent) {
      const [started, cpuBefore, checks] = [performance.now(), process.cpuUsage(), [] as (() => Promise<boolean>)[]];
      while (checks.length < PROOFS_A_ROUND) checks.push(await PROOFS[kind](total.ledger));
      const { user, system } = process.cpuUsage(cpuBefore);
      total.wallMs += performance.now() - started;
      total.cpuMs += (user + system) / 1000;
      for (const check of checks) if (!(await check())) throw new Error(`A proof of ${kind} does not verify`);
    }
  }
  const each = (ms: number): number => +(ms / ROUNDS / PROOFS_A_ROUND).toFixed(3);
  const rows = spent.map(({ ledger, wallMs, cpuMs }) => [
    `${kind} at ${ledger.checkpoint.size}`,
    {
      'wall ms': each(wallMs),
      'CPU ms': each(cpuMs),
      'wall ratio': +(wallMs / (spent[0]?.wallMs ?? NaN)).toFixed(2),
      'CPU ratio': +(cpuMs / (spent[0]?.cpuMs ?? NaN)).toFixed(2),
    },
  ]);
  return Object.fromEntries(rows) as Record<string, object>;
}

const records = Number(process.argv[2] ?? 1_000_000);
if (!Number.isInteger(records) || records < 1000) throw new Error('Give a number of records, 1000 or more');
const folder = mkdtempSync(join(tmpdir(), 'passdown-bench-'));
const ledgers: BuiltLedger[] = [];
try {
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}. Building the ledgers…`);
  for (const size of [records / 10, records]) ledgers.push(await buildLedger(join(folder, `${size}`), size));
  const commands: Record<string, object> = {};
  for (const ledger of ledgers) {
    const name = `verify ${Math.round(ledger.shard.head.bytes / 1e6)} MB`;
    commands[name] = await timeCommand(ledger, ['ledger', 'verify', ledger.exported, '--key', ledger.key]);
  }
  console.table(commands);
  console.table({ ...(await timeProofs('inclusion', ledgers)), ...(await timeProofs('consistency', ledgers)) });
  const smaller = ledgers[0] as BuiltLedger;
  console.table({ replay: await timeCommand(smaller, ['replay', '--from', smaller.exported]) });
  console.log(`Load average ${loadavg()[0]?.toFixed(1)}`);
} finally {
  for (const ledger of ledgers) await ledger.close();
  rmSync(folder, { recursive: true, force: true });
}
