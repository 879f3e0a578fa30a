// One seed: a cluster starts under faults, clients use it, the faults end, and the promises are checked.
import { TOPIC } from '../../bus/log/topics.ts';
import { readUndelivered } from '../../bus/log/undelivered.ts';
import { HEAD_KEY } from '../../bus/store/head.ts';
import { derivesAgain, everyEventOnce } from './checks/audit.ts';
import { alarmsHoldEverywhere, labelsCountOnce, outcomesFindTheirChecks } from './checks/autonomy.ts';
import { noDeadlineForgotten } from './checks/deadlines.ts';
import { nothingLost } from './checks/nothing-lost.ts';
import { oneAnswer } from './checks/one-answer.ts';
import { oneOutcome } from './checks/one-outcome.ts';
import { enoughOversight } from './checks/oversight.ts';
import { laterOnlyDelays, noAgentSpeaksForAPerson, ringsOnce } from './checks/people.ts';
import { remindersAreBounded } from './checks/reminders.ts';
import { storeMatchesLog, storesOf } from './checks/store.ts';
import { absentPeopleAreLeftAlone, messagesArriveAndDecideNothing, movesKeepTheTerms } from './checks/teamwork.ts';
import {
  erasedContentsAreGone,
  noClientSeesAPointer,
  noFreeContentIsKept,
  nothingOpenOrHeldIsErased,
  rulesReadSealedArguments,
  whatIsNotErasedCanBeRead,
} from './checks/vault.ts';
import { noRuleThrows, versionsOnlyRise } from './checks/versions.ts';
import { Clients } from './clients/clients.ts';
import { Connections, emptyObservations } from './clients/connections.ts';
import { Cluster } from './cluster.ts';
import { gather } from './evidence.ts';
import { World } from './world/world.ts';

export const PROMISES = {
  'no rule throws': noRuleThrows,
  'the version of the rules only rises': versionsOnlyRise,
  'nothing acknowledged is lost': nothingLost,
  'one question, one outcome': oneOutcome,
  'one answer counts': oneAnswer,
  'no deadline is forgotten': noDeadlineForgotten,
  'an agent never speaks for a person': noAgentSpeaksForAPerson,
  'a phone rings at most once': ringsOnce,
  'reminders are bounded, and never calls': remindersAreBounded,
  'a provider’s "later" only delays': laterOnlyDelays,
  'every event is in the ledger once': everyEventOnce,
  'every decision can be derived again': derivesAgain,
  'an outcome finds its check, and no other': outcomesFindTheirChecks,
  'the store reads as the log derives it': storeMatchesLog,
  'each label counts once': labelsCountOnce,
  'an alarm fires once, and holds on every partition': alarmsHoldEverywhere,
  'no action has less oversight than it demands': enoughOversight,
  'a step that people move keeps its terms': movesKeepTheTerms,
  'somebody who is away is left alone': absentPeopleAreLeftAlone,
  'a message arrives, and decides nothing': messagesArriveAndDecideNothing,
  'no free content is kept outside the vault': noFreeContentIsKept,
  'no client sees a pointer': noClientSeesAPointer,
  'what is not erased can be read': whatIsNotErasedCanBeRead,
  'what is erased is gone': erasedContentsAreGone,
  'nothing open or held is erased': nothingOpenOrHeldIsErased,
  'rules judge sealed arguments': rulesReadSealedArguments,
};

/** How long after the last fault the cluster may take to finish its work, besides waiting for a call. */
const SETTLE_TIMEOUT_MS = 180_000;
const LONGEST_CALL_STEP_MS = 610_000;
/** An outage of eleven minutes takes about half of these, in the services’ polling alone. */
const MAX_STEPS = 600_000;

async function monitorIsIdle(store, partition) {
  const rowsOf = async (number, ...keys) =>
    (await store.read(number, keys)).values.map((text) => text && JSON.parse(text));
  const [relayed, newest] = await rowsOf(0, `relayed/${partition}`, 'withdrawals/');
  const [sampling, own] = await rowsOf(partition, 'sampling/', 'withdrawals/');
  const notices = await store.scan(0, { after: 'notify/note_', before: 'notify/note_~', limit: 1 });
  return relayed?.through === sampling?.seq && own?.version === newest?.version && notices.length === 0;
}

/** By the topic's own marks. The saved position cannot tell, because a replaced router may save an older one last. */
function allDelivered(records) {
  const lastWaiting = new Map();
  records.map(readUndelivered).forEach(({ agent, delivered_before }, offset) => {
    if (delivered_before === undefined) lastWaiting.set(agent, offset);
    else if (delivered_before > lastWaiting.get(agent)) lastWaiting.delete(agent);
  });
  return lastWaiting.size === 0;
}

/** Whether all work is done. It looks inside the store, so it only says when to stop waiting. The checks do not rely on it. */
async function isIdle({ log, store, vault }, cluster, observed) {
  const processes = [...cluster.processes.values()];
  if (
    processes.some(({ alive, name, checkpointSigners }) => !alive || (name.startsWith('ledger') && !checkpointSigners))
  )
    return false;
  const first = await store.read(0, ['policy/']);
  const replies = [];
  for (let partition = 0; partition < cluster.partitions; partition++) {
    const { position, values } = await store.read(partition, [HEAD_KEY, 'policy/']);
    const head = values[0] && JSON.parse(values[0]);
    if (!head?.ready || head.tip.next_command < log.recordsOf(TOPIC.commands, partition).length) return false;
    if ((await store.scan(partition, { after: 'open/', before: 'open/~', limit: 1 })).length > 0) return false;
    if (vault && !(JSON.parse((await vault.progress(partition)) ?? '{}').position >= position)) return false;
    if (cluster.hasSpotChecks && !(await monitorIsIdle(store, partition))) return false;
    if (!values[1] || JSON.parse(values[1]).version !== JSON.parse(first.values[0]).version) return false;
    if (cluster.disks.some(({ catalog }) => !(catalog.head(partition)?.progress.position >= position))) return false;
    if (!allDelivered(log.recordsOf(TOPIC.undelivered, partition))) return false;
    for (const agent of new Set(observed.records.map((record) => record.agent))) {
      replies.push(...log.recordsOf(TOPIC.agent(agent), partition));
    }
  }
  return observed.records.every(({ command_id }) => replies.some(({ value }) => value.includes(`"${command_id}"`)));
}

async function scenario(world, cluster, observed, excuseKnownFaults) {
  const { clock, faults } = world;
  const connections = new Connections(world, cluster, observed);
  const clients = new Clients(world, connections, observed);
  world.scheduleServerFaults();
  await cluster.start();
  clients.start(cluster);
  const faultsEndedMs = await faults.untilOver();
  const end = { faultsEndedMs, excuseKnownFaults, asked: clients.asked, served: false, exported: [] };
  const finish = async () => {
    do {
      await clients.finished();
      await clock.sleep(faults.outage ? 2000 : 300);
    } while (!(await isIdle(world, cluster, observed)));
    await Promise.all([...clients.asked.keys()].map((id) => connections.read(id)));
    end.served = true;
    // An export is asked for until one ends with the cluster still idle.
    for (let length = -1; length !== eventCount() || !clients.idle || !(await isIdle(world, cluster, observed));) {
      length = eventCount();
      const heads = await Promise.all(
        cluster.running('ledger')[0].checkpointSigners.map((checkpointSigner) => checkpointSigner.sign()),
      );
      end.exported = heads.map(({ checkpoint }) => checkpoint);
    }
  };
  const eventCount = () => world.log.recordsOf(TOPIC.events, 0).length + world.log.recordsOf(TOPIC.events, 1).length;
  const timeoutMs = SETTLE_TIMEOUT_MS + (faults.outage?.outlastsCalls ? LONGEST_CALL_STEP_MS : 0);
  await Promise.race([finish(), clock.sleep(timeoutMs)]);
  const stores = await storesOf(world, cluster.partitions);
  return gather(world, cluster, observed, {
    ...end,
    stores,
    logClockLeapt: world.logClockLeapt,
    latestWallMs: clock.nowMs + world.highestStepMs,
  });
}

/**
 * Resolves with what broke, and with counts of what the seed reached. The same seed gives the same run.
 * `rules` holds the run on one version, with no upgrade, and excuses none of that version's known faults.
 */
export async function simulate(seed, { print, rules } = {}) {
  const world = new World(seed, print);
  const observed = emptyObservations();
  const cluster = new Cluster(world, rules);
  const broken = [];
  let evidence;
  try {
    evidence = await world.clock.run(scenario(world, cluster, observed, rules === undefined), MAX_STEPS);
  } catch (error) {
    broken.push({ promise: 'the run ends', why: error.stack });
  }
  for (const why of cluster.fatal) broken.push({ promise: 'no service gives up', why });
  for (const [promise, check] of evidence ? Object.entries(PROMISES) : []) {
    try {
      check(evidence, world.random);
    } catch (error) {
      broken.push({ promise, why: error.message });
    }
  }
  return { seed, rules, broken, evidence, faults: world.faults.counts, steps: world.clock.steps };
}

export const hasVault = (seed) => new Cluster(new World(seed)).hasVault;

export function describeFailure({ seed, rules, broken }) {
  const lines = broken.map(({ promise, why }) => `  ${promise}: ${why}`);
  const flags = `--seed ${seed}${rules ? ` --rules ${rules}` : ''}`;
  return [`Seed ${seed} failed. Repeat it with: npm run simulate -- ${flags}`, ...lines].join('\n');
}
