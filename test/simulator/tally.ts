import { endingOf } from './evidence.ts';

/** Counts what many seeds reached, so that a simulator which has stopped reaching something is noticed. */
export class Tally {
  counts = {};

  #add(name, count = 1) {
    if (count > 0) this.counts[name] = (this.counts[name] ?? 0) + count;
  }

  add({ evidence, faults }) {
    for (const [kind, count] of Object.entries(faults)) this.#add(`fault: ${kind}`, count);
    if (!evidence) return;
    this.#add('decisions', evidence.decisions.length);
    this.#add('reads', evidence.observed.reads.length);
    for (const event of evidence.excused) if (event.type === 'step.ended') this.#add('known faults of version 1');
    for (const history of evidence.histories.values()) {
      if (history[0].rules_version < endingOf(history)?.rules_version) this.#add('handoffs open across an upgrade');
      this.#add('reminders', history.filter(({ type, data }) => type === 'attempt.wanted' && data.reminder).length);
      this.#add('report timeouts', history.filter(({ data }) => data.detail === 'no_report').length);
    }
    if (evidence.vault) this.#add(evidence.vault.onFromMs > 0 ? 'vault: turned on' : 'vault: on from the start');
    for (const { type, data } of evidence.events) {
      if (type === 'task.erased') this.#add(`vault: erased, by ${data.why}`);
      if (data.unread) this.#add(`vault: a rule found a value ${data.unread[0].why}`);
    }
    for (const { verb, error } of evidence.observed.custody) this.#add(`vault: ${verb} ${error ?? 'acknowledged'}`);
    for (const { losers } of evidence.partitions) this.#add('losing records', losers);
    for (const { type } of evidence.events) this.#add(`event: ${type}`);
    for (const { type, actor, data } of evidence.events)
      if (type === 'step.ended') this.#add(`step ended: ${data.why}, by ${actor.kind}`);
    for (const { reply } of evidence.decisions) if (reply.error) this.#add(`refusal: ${reply.error.code}`);
    for (const { command, reply, repeated } of evidence.decisions) {
      if (!command.worker) continue;
      const outcome = !repeated && reply.worker_lease ? 'granted' : 'unused';
      this.#add(`waiting worker ${command.worker.reply_to ? 'on Kafka' : 'over HTTP'}: ${outcome}`);
    }
    for (const { channel } of evidence.observed.contacts) this.#add(`contact: ${channel}`);
  }

  toString() {
    const names = Object.keys(this.counts).sort();
    return names.map((name) => `${String(this.counts[name]).padStart(10)}  ${name}`).join('\n');
  }
}
