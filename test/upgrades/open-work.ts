// Work that the released build leaves open in every state, for today's build to finish. Agents use the released SDKs.
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { startHook } from '../support/hook.ts';
import { aRequest, PAYMENT } from '../support/requests.ts';
import { cli, Site } from '../support/site.ts';

const policyWith = (webhook, transports) => `
agents:
  absent:
${transports.flatMap((over) => ['source', 'busy', 'late', 'solver'].map((role) => `  ${over}-${role}:`)).join('\n')}
humans:
  ann: { roles: [review] }
  bob: { roles: [review] }
  cay: { contacts: { webhook: "${webhook}" } }
routes:
${transports
  .flatMap((over) => ['busy', 'late', 'solver'].map((role) => `${over}-${role}`))
  .map((agent) => `  - { name: ${agent}, when: { capability: ${agent} }, steps: [{ agent: ${agent} }] }`)
  .join('\n')}
  - { name: two, when: { capability: two }, steps: [{ role: review, approvals: 2 }] }
  - { name: hook, when: { capability: hook }, steps: [{ human: cay, via: [webhook] }] }
  - { name: slow, when: { capability: slow }, steps: [{ agent: absent, within: 30s }, { role: review }] }
fallback: { role: review }
`;

const ACTION = { question: undefined, action: PAYMENT, handoff_reason: 'irreversible_action' };
const CLEAR = { choice: 'clear' };
const ENDING = /^handoff\.(completed|declined|unanswered|expired|cancelled|failed)$/;

export const endingsOf = (events) => events.filter(({ type }) => ENDING.test(type));

/** An installation of the released build. Its webhook leaves the first call about each handoff hanging. */
export async function startReleased(release, { cluster = undefined, names = undefined, env = {} } = {}) {
  const hook = await startHook(({ data }) => (hook.about(data.request_id).length > 0 ? 204 : undefined));
  onTestFinished(() => void hook.stop());
  const transports = cluster ? ['http', 'kafka'] : ['http'];
  const site = await Site.start({ policy: policyWith(hook.url, transports), cluster, names, env, build: release });
  onTestFinished(() => site.stop());
  return { site, hook, transports };
}

/** One handoff in each state, from an agent that speaks `over` HTTP or Kafka. */
export class OpenWork {
  /** Request ids, by the state that each was left in. */
  ids = {};
  #results = {};
  #timesWorked = 0;
  #stop = new AbortController();
  #letGo;

  constructor({ site, hook }, release, over) {
    Object.assign(this, { site, hook, release, over });
    setMaxListeners(0, this.#stop.signal);
    onTestFinished(() => (this.#stop.abort(), this.#letGo?.()));
  }

  async open() {
    const { site, over, ids } = this;
    this.source = await this.#client('source');
    const held = new Promise((resolve) => (this.#letGo = resolve));
    const work = async ({ action }) => {
      if (action) return { answer: { choice: 'approve' } };
      this.#timesWorked++;
      return held.then(() => ({ answer: CLEAR }));
    };
    (await this.#client('busy')).work(work, { concurrency: 2, leaseSeconds: 600 });

    // Today's client sends these in a batch, which the released gateway refuses.
    const checker = await site.agent(`${over}-source`, 'http');
    this.checks = await Promise.all(['one', 'two'].map((task_id) => checker.check({ task_id })));
    await this.#ask('queued', { capability: `${over}-late` });
    await this.#ask('claimed', { capability: `${over}-busy` });
    await this.#ask('proposed', { ...ACTION, capability: `${over}-busy` });
    await this.#ask('waiting');
    await this.#ask('signed', { ...ACTION, capability: 'two' });
    await this.#approve('ann', ids.signed);
    await this.#ask('edited', { ...ACTION, capability: 'two' });
    await this.#approve('ann', ids.edited, { args: { amount: 50 } });
    await this.#ask('approved', ACTION);
    await this.#approve('ann', ids.approved);
    await site.until(ids.claimed, 'claimed');
    await site.until(ids.proposed, 'awaiting_signoff');
  }

  /** The two states that pass by themselves. Kill the notifier soon afterwards, or it gives up on the webhook. */
  async openTimed() {
    await this.#ask('due', { capability: 'slow' });
    await this.#ask('contacted', { capability: 'hook' });
    await expect.poll(() => this.hook.about(this.ids.contacted)).toHaveLength(1);
    const views = await Promise.all(
      Object.entries(this.ids).map(async ([name, id]) => [name, await this.site.read(id)]),
    );
    expect(Object.fromEntries(views)).toMatchObject({
      queued: { status: 'queued' },
      claimed: { status: 'claimed' },
      proposed: { status: 'awaiting_signoff', proposal: { choice: 'approve' } },
      waiting: { status: 'awaiting_human' },
      signed: { status: 'awaiting_signoff', signoffs: [{ human: 'ann' }] },
      edited: { status: 'awaiting_signoff', action: { args: { amount: 50 } } },
      approved: { status: 'completed', choice: 'approve' },
      due: { status: 'queued', hops: [{ target: 'absent' }] },
      contacted: { status: 'awaiting_human', contacts: [{ status: 'granted' }] },
    });
  }

  /** Ends every handoff. The source hears of each by the wait that it began under the released build. */
  async finish() {
    const { site, hook, source, ids } = this;
    (await this.#client('late')).work(() => ({ answer: CLEAR }));
    this.#letGo();
    for (const { check_id } of [...this.checks, await source.check({ task_id: 'three' })])
      await source.outcome({ check_id, correct: true });
    await this.#answer('ann', ids.waiting, CLEAR);
    await this.#approve('ann', ids.proposed);
    const again = { choice: 'approve', action_hash: (await site.read(ids.signed)).action_hash };
    expect((await site.act('human:ann', 'answer', ids.signed, again)).body.code).toBe('already_signed');
    await this.#approve('bob', ids.signed);
    await this.#approve('bob', ids.edited);

    const redeem = (id, action, redemption_key) => source.redeem(id, { action, redemption_key });
    await redeem(ids.approved, PAYMENT, 'first');
    await expect(redeem(ids.approved, PAYMENT, 'second')).rejects.toMatchObject({ code: 'already_redeemed' });
    await expect(redeem(ids.edited, PAYMENT, 'first')).rejects.toMatchObject({ code: 'action_mismatch' });
    await redeem(ids.edited, { ...PAYMENT, args: { ...PAYMENT.args, amount: 50 } }, 'first');

    await site.until(ids.due, 'awaiting_human');
    await this.#answer('bob', ids.due, CLEAR);
    // The unreported attempt is taken back after 30 s, and sent again under the id by which a receiver drops repeats.
    await expect.poll(async () => (await site.read(ids.contacted)).contacts).toMatchObject([{ status: 'delivered' }]);
    expect(new Set(hook.about(ids.contacted).map(({ headers }) => headers['webhook-id'])).size).toBe(1);
    await this.#answer('cay', ids.contacted, CLEAR);

    for (const [name, result] of Object.entries(this.#results)) {
      const choice = ['proposed', 'signed', 'edited', 'approved'].includes(name) ? 'approve' : 'clear';
      expect(await result, name).toMatchObject({ status: 'completed', choice });
    }
    expect(this.#timesWorked).toBe(1);
  }

  /** Expects each handoff to have begun under version 1, and to have been finished once, under version 2. */
  expectIn(events) {
    for (const [name, id] of Object.entries(this.ids)) {
      const own = events.filter(({ request_id }) => request_id === id);
      const versionsOf = (wanted) => own.filter(({ type }) => type === wanted).map((event) => event.rules_version);
      expect(versionsOf('handoff.accepted'), name).toEqual([1]);
      expect(endingsOf(own), name).toHaveLength(1);
      expect(versionsOf(name === 'approved' ? 'approval.redeemed' : 'handoff.completed'), name).toEqual([2]);
      if (name === 'contacted') expect(versionsOf('attempt.granted')).toHaveLength(2);
    }
  }

  #client(role) {
    return this.site.agent(`${this.over}-${role}`, this.over, this.release);
  }

  async #ask(name, fields = {}) {
    const { request_id } = await this.source.request(aRequest(fields));
    this.ids[name] = request_id;
    this.#results[name] = this.source.result(request_id, { signal: this.#stop.signal }).catch((error) => error);
  }

  async #answer(human, id, body) {
    expect(await this.site.act(`human:${human}`, 'answer', id, body)).toMatchObject({ status: 200 });
  }

  async #approve(human, id, fields = {}) {
    const { action_hash } = await this.site.read(id);
    await this.#answer(human, id, { choice: 'approve', action_hash, ...fields });
  }
}

/** Saves the checkpoints and the key with the released command line, as an auditor would before an upgrade. */
export async function saveCheckpoints(site, release) {
  const folder = join(site.folder, 'checkpoints');
  const saved = await site.cli('auditor', ['ledger', 'checkpoint', '--out', folder], { build: release });
  expect(saved).toMatchObject({ code: 0 });
  return { folder, key: (await site.get('auditor', '/v1/ledger/key')).body.key };
}

export async function expectNoDifference(site, args, source) {
  const { code, stdout, stderr } = await site.cli('auditor', ['replay', '--json', ...args]);
  expect(code, stdout + stderr).toBe(0);
  const report = JSON.parse(stdout);
  expect(report).toMatchObject({ source, different: 0, not_derived: 0 });
  return report.decisions;
}

/** Exports the ledger, and expects one history of both versions that extends the checkpoints. Returns its events. */
export async function auditedEvents(site, release, { folder, key }) {
  const out = join(site.folder, 'export');
  const events = await site.verifiedEvents(out);
  expect(new Set(events.map(({ rules_version }) => rules_version))).toEqual(new Set([1, 2]));
  // An auditor may keep the released verifier.
  for (const build of [undefined, release]) {
    expect(await cli(['ledger', 'verify', out, '--key', key, '--since', folder], { build })).toMatchObject({ code: 0 });
  }
  expect(await expectNoDifference(site, ['--from', out], 'export')).toBe(decisionsIn(events));
  return events;
}

export const decisionsIn = (events) => events.filter(({ type }) => type === 'command.received').length;
