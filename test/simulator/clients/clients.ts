// Agents and people who mostly behave, and are often late, repetitive or wrong.
import { upgradeRules } from '../../../bus/upgrade.ts';
import { actionHashOf, requestIdOf } from '../../../core/handoffs/ids.ts';
import { PAYMENT, QUESTION } from '../../support/requests.ts';
import { AMOUNTS } from '../../support/tiers.ts';
import { PEOPLE, POISON, WORKERS } from '../scenario.ts';
import { FAULT_PHASE_MS } from '../world/faults.ts';
import { callBack, giveConsent, answerOnChannel } from './channels.ts';
import { keepCustody } from './custody.ts';
import { pay } from './payments.ts';
import { beSpotChecked } from './spot-checks.ts';
import { workAsTeam } from './team.ts';

const KINDS = [
  { handoff_reason: 'confidence_threshold', question: QUESTION },
  { handoff_reason: 'confidence_threshold', question: QUESTION },
  { handoff_reason: 'irreversible_action', action: PAYMENT },
  { handoff_reason: 'cost_spike', action: PAYMENT },
];
const CALLS = ['missing_context', 'instruction_conflict'].map((handoff_reason) => ({
  handoff_reason,
  question: QUESTION,
}));

/** These take the routes of the outage policies. Without an expiry of its own, a handoff expires with its last step. */
const OUTAGE_KINDS = ['competence_boundary', 'tool_failure'].flatMap((handoff_reason) =>
  [3600, 3600, undefined].map((expires_in_seconds) => ({ handoff_reason, question: QUESTION, expires_in_seconds })),
);
const ADMIN = { kind: 'admin', id: 'admin', authenticated_by: 'token' };

/** Long enough for a silent notifier's grant to run out. No client answers or cancels such a handoff. */
const LONG_SECONDS = 36;

const WAITING_ID = '0'.repeat(32);

export class Clients {
  /** Each handoff that was asked for, with its request. */
  asked = new Map();
  #world;
  #connections;
  #observed;
  #busy = new Set();

  constructor(world, connections, observed) {
    this.#world = world;
    this.#connections = connections;
    this.#observed = observed;
  }

  start(cluster) {
    const { random, faults } = this.#world;
    cluster.onContact = (contact) => this.#reached(contact);
    const { outage } = faults;
    const calls = !outage && !cluster.hasTiers && random.chance(0.25);
    for (let number = random.pick(calls || outage ? [0, 1] : [1, 2, 2, 3]); number > 0; number--) {
      this.#later(random.between(0, FAULT_PHASE_MS - 2000), () =>
        cluster.hasTiers || (cluster.hasTeam && number === 1)
          ? (cluster.hasTiers ? pay : workAsTeam)(this.#world, this.#connections, number, this.asked)
          : this.#ask(number, random.pick(calls ? CALLS : KINDS)),
      );
    }
    if (cluster.hasSpotChecks) this.#later(0, () => beSpotChecked(this.#world, this.#connections));
    if (cluster.hasVault) this.#later(0, () => keepCustody(this.#world, this.#connections, this.#observed, this.asked));
    if (cluster.vaultOnFromMs === Infinity) this.#later(random.wait(4000), () => this.#turnOnVault(cluster));
    if (calls) this.#later(0, () => this.#consentAndAsk());
    if (outage) this.#later(random.wait(2000), () => this.#askBeforeOutage(outage));
    for (const agent of WORKERS) {
      for (let partition = 0; partition < cluster.partitions; partition++) {
        this.#connections.listen(agent, partition, (record) => {
          if (record.type === 'handoff.offered') this.#later(random.wait(1500), () => this.#work(agent, record));
          if (record.in_reply_to !== WAITING_ID) return;
          this.#observed.grants.push(record);
          this.#later(random.wait(1500), () => this.#work(agent, record));
        });
      }
    }
    this.#later(random.between(0, FAULT_PHASE_MS), () => this.#poll('first'));
    // This one is often waiting when a request comes, and when its repeat does.
    if (this.#world.seed % 5 < 2) this.#later(0, () => this.#poll('first', 6));
    if (cluster.firstRules > 1 && this.#world.seed % 5 > 0) this.#later(0, () => this.#waitOnKafka('first'));
    faults.schedule('policy', () => this.#later(0, () => this.#applyPolicy(cluster.policies)));
    // In a seed with an outage, half of the upgrades come after it, so that version 1 also decides the recovery.
    const upgradeMs = random.between(0, FAULT_PHASE_MS) + (outage && random.chance(0.5) ? outage.durationMs + 2000 : 0);
    if (cluster.firstRules < cluster.finalRules) this.#later(upgradeMs, () => this.#upgrade());
  }

  get idle() {
    return this.#busy.size === 0;
  }

  async finished() {
    while (this.#busy.size > 0) await Promise.all(this.#busy);
  }

  #later(ms, act) {
    const task = this.#world.clock.sleep(ms).then(act);
    this.#busy.add(task);
    task.then(
      () => this.#busy.delete(task),
      () => {},
    );
  }

  #maybe(share, withinMs, act) {
    const { random } = this.#world;
    if (random.chance(share)) this.#later(random.wait(withinMs), act);
  }

  async #consentAndAsk() {
    const { random } = this.#world;
    this.#maybe(0.3, 500, () => giveConsent(this.#connections, 'bob', 'sms'));
    await giveConsent(this.#connections, 'ann', 'phone');
    await this.#ask(0, random.pick(CALLS));
  }

  async #askBeforeOutage(outage) {
    const { random } = this.#world;
    if (outage.outlastsCalls) await giveConsent(this.#connections, 'ann', 'phone');
    await this.#ask(0, random.pick(OUTAGE_KINDS));
  }

  #reached(contact) {
    const [world, connections] = [this.#world, this.#connections];
    this.#observed.contacts.push(contact);
    if (contact.channel === 'webhook' || this.asked.get(contact.request_id).expires_in_seconds === LONG_SECONDS) return;
    this.#maybe(0.3, 2000, () => answerOnChannel(world, connections, this.#observed, contact));
    if (contact.channel === 'phone')
      for (const share of [0.4, 0.3]) this.#maybe(share, 2000, () => callBack(world, connections, contact));
  }

  async #ask(number, kind) {
    const [{ random }, connections] = [this.#world, this.#connections];
    const long = kind.handoff_reason === 'instruction_conflict' && random.chance(0.6);
    const request = {
      task_id: `task-${random.between(1, 4)}`,
      idempotency_key: `key-${number}`,
      title: 'A question',
      context: { summary: `Context ${connections.tag()}` },
      expires_in_seconds: long ? LONG_SECONDS : random.between(2, 7),
      ...kind,
    };
    const id = requestIdOf('source', request.task_id, request.idempotency_key);
    const send = (type, body) => connections.send('source', type, id, body);
    this.asked.set(id, request);
    this.#maybe(0.3, 8000, () => send('handoff.request', request));
    this.#maybe(0.15, 8000, () =>
      send('handoff.request', { ...request, context: { summary: `Other ${connections.tag()}` } }),
    );
    await send('handoff.request', request);
    for (let reads = 0; reads < 3; reads++) this.#maybe(1, 6000, () => connections.read(id));
    if (long) return;
    if (OUTAGE_KINDS.includes(kind)) {
      const answerMs = random.between(0, this.#world.faults.outage.durationMs + 5000);
      if (random.chance(0.3)) this.#later(answerMs, () => this.#answerAs(random.pick(PEOPLE), id));
      return;
    }
    this.#maybe(0.15, 5000, () => send('handoff.cancel', { rationale: connections.tag() }));
    this.#maybe(0.05, 5000, () => send('handoff.cancel', { rationale: `${POISON} ${connections.tag()}` }));
    this.#maybe(0.15, 5000, () => connections.send('ann', 'handoff.answer', id, this.#verdict(id)));
    for (const person of PEOPLE) this.#maybe(request.action ? 0.9 : 0.4, 6000, () => this.#answerAs(person, id));
    if (request.action) this.#maybe(0.3, 6000, () => this.#answerAs('ann', id));
  }

  #verdict(id) {
    const { random } = this.#world;
    const { action } = this.asked.get(id);
    const listed = action ? ['approve', 'approve', 'approve', 'reject'] : ['report', 'clear'];
    const choice = random.chance(0.1) ? 'unlisted' : random.pick(listed);
    const action_hash = action && (this.#connections.actionHashes.get(id) ?? actionHashOf(action));
    return { choice, rationale: this.#connections.tag(), ...(action && { action_hash }) };
  }

  async #answerAs(person, id) {
    const [{ random }, connections] = [this.#world, this.#connections];
    const actor = { kind: 'human', id: person, authenticated_by: random.pick(['token', 'token', 'token', 'sms']) };
    if (this.#world.vault) await connections.read(id);
    if (random.chance(0.1)) await connections.overHttp(actor, 'handoff.decline', id, { rationale: connections.tag() });
    else await connections.overHttp(actor, 'handoff.answer', id, this.#verdict(id));
    const { action } = this.asked.get(id);
    if (!(await connections.read(id))?.approved_action) return;
    const redeem = () =>
      connections.send('source', 'handoff.redeem', id, { action, redemption_key: connections.tag() });
    await Promise.all([redeem(), redeem()]);
  }

  async #work(agent, { request_id, lease }) {
    const [{ random, clock }, connections] = [this.#world, this.#connections];
    const send = (verb, body) => connections.send(agent, `handoff.${verb}`, request_id, { lease, ...body });
    if (random.chance(0.4)) {
      await send(random.pick(['claim', 'heartbeat']), {});
      await clock.sleep(random.wait(2500));
    }
    // A second worker of the same agent has the offer too.
    this.#maybe(0.15, 2000, () => send('answer', this.#verdict(request_id)));
    const verb = random.pick(['answer', 'answer', 'answer', 'decline', 'pass', 'fail', 'nothing', 'nothing']);
    if (verb === 'answer') await send(verb, this.#verdict(request_id));
    if (verb === 'decline') await send(verb, { rationale: connections.tag() });
    // Still a party to the handoff, the agent answers as a person would: with no lease.
    if (agent === 'ann')
      this.#maybe(0.5, 3000, () => send('answer', { ...this.#verdict(request_id), lease: undefined }));
    if (verb === 'fail') await send(verb, { error: { message: connections.tag() } });
    if (verb !== 'pass') return;
    const other = this.asked.get(request_id).on_behalf_of && { action: connections.payment(random.pick(AMOUNTS)) };
    await send(verb, { handoff_reason: 'confidence_threshold', context: { summary: connections.tag() }, ...other });
  }

  async #poll(agent, wait_seconds = 2) {
    const [{ random, clock }, connections] = [this.#world, this.#connections];
    const actor = { kind: 'agent', id: agent, authenticated_by: 'token' };
    const { value = [] } = await connections.ask(({ claimer }) =>
      claimer.claim(
        actor,
        { wait_seconds },
        () => () => {},
        async () => {},
      ),
    );
    if (this.#world.vault) this.#world.written.shown.push(value);
    this.#observed.grants.push(...value);
    for (const { lease, handoff } of value) {
      await clock.sleep(random.wait(2500));
      await connections.overHttp(actor, 'handoff.answer', handoff.request_id, {
        lease,
        ...this.#verdict(handoff.request_id),
      });
    }
  }

  async #waitOnKafka(agent) {
    for (let seconds = 0; seconds < 6; seconds++) {
      await this.#connections.sayWaiting(agent, { id: WAITING_ID, places: 2, received: 0 });
      await this.#world.clock.sleep(1000);
    }
  }

  #upgrade() {
    return this.#connections.ask(({ handoffService: { bus } }) => upgradeRules(bus, ADMIN));
  }

  async #turnOnVault(cluster) {
    // A router's first start would otherwise replace it with the policy of its file.
    await this.#connections.ask(({ handoffService }) => handoffService.policy());
    await this.#applyPolicy(cluster.policies);
    cluster.vaultOnFromMs = this.#world.clock.nowMs;
  }

  async #applyPolicy(policies) {
    const { policy, text } = this.#world.random.pick(policies);
    const { value } = await this.#connections.ask(({ handoffService: { bus } }) =>
      bus.submit(bus.prepare({ type: 'policy.apply', actor: ADMIN, body: { policy, text, at_start: false } })),
    );
    this.#observed.policies.push(value.data);
  }
}
