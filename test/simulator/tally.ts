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
    this.#add('reads', evidence.told.reads.length);
    for (const { losers } of evidence.partitions) this.#add('losing records', losers);
    for (const { type } of evidence.events) this.#add(`event: ${type}`);
    for (const { reply } of evidence.decisions) if (reply.error) this.#add(`refusal: ${reply.error.code}`);
    for (const { channel } of evidence.told.contacts) this.#add(`contact: ${channel}`);
  }

  toString() {
    const names = Object.keys(this.counts).sort();
    return names.map((name) => `${String(this.counts[name]).padStart(10)}  ${name}`).join('\n');
  }
}
