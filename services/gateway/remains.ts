// What an erasure cannot reach. The receipt says so, because whoever asked for it must deal with the rest.
import type { Bus } from '../../bus/bus.ts';
import type { Scope } from '../../bus/vault/port.ts';

/** Only a task's newest handoffs are looked at. */
const MAX_EXAMINED = 1000;

const ALWAYS = [
  'The ledger keeps ids, the names of agents, reviewers and tools, times, choices, and the numbers and booleans of arguments.',
  'The ledger also keeps the reasons that were given for erasures and holds.',
  'Backups of the vault, and exports that were given out, keep their copies.',
  'Messages and callbacks that were sent stay with their receivers, and agents keep what they were given.',
  'Whoever holds the vault’s key can still confirm a guess of a whole value, or of a subject.',
];
const ON_A_CLUSTER = [
  'Kafka’s agent and request topics keep their records until those age out.',
  'PostgreSQL’s write-ahead log and its archives keep encrypted copies until they are recycled.',
];
const UNDER_NO_SUBJECT = [
  'Other tasks may mention the same person without naming them in subjects.',
  'An upload that no request names, such as one repeated after this erasure, stays for a day unless its task is erased.',
];

async function unsealedHandoffs({ rows }: Bus, taskId: string, partition: number): Promise<number> {
  let [count, id] = [0, (await rows.one(partition, 'task', taskId))?.last_request_id];
  for (let examined = 0; id !== undefined && examined < MAX_EXAMINED; examined++) {
    const handoff = await rows.outline(id);
    if (!handoff?.scope) count++;
    id = handoff?.previous_in_task;
  }
  return count;
}

export async function whatRemains(bus: Bus, scopes: Scope[], onCluster: boolean): Promise<string[]> {
  const unsealed: string[] = [];
  for (const [taskId, partition] of new Map(scopes.map(({ task_id, partition }) => [task_id, partition]))) {
    const count = await unsealedHandoffs(bus, taskId, partition);
    const handoffs = count === 1 ? '1 handoff' : `${count} handoffs`;
    if (count > 0) unsealed.push(`Task ${taskId} has ${handoffs} from before the vault, whole in the ledger.`);
  }
  return [...unsealed, ...ALWAYS, ...(onCluster ? ON_A_CLUSTER : []), ...UNDER_NO_SUBJECT];
}
