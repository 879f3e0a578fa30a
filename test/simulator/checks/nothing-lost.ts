import { ensure, endingOf, tagOf } from '../evidence.ts';

/** Whether a read may show less than an earlier reply did: only at another gateway, after the store has gone back. */
export function mayBeStale({ storeStaleFromMs }, earlier, read) {
  return read.gateway !== earlier.gateway && read.answeredMs >= storeStaleFromMs;
}

function acknowledgedCommands(evidence) {
  const { observed, decisions } = evidence;
  for (const sent of observed.commands.filter(({ acknowledged }) => acknowledged)) {
    const { type, request_id, body } = sent;
    const kept = decisions.some(
      ({ command, reply }) =>
        command.type === type &&
        command.request_id === request_id &&
        tagOf(command.body) === tagOf(body) &&
        !reply.error,
    );
    ensure(kept, `${type} ${tagOf(body)} on ${request_id} was acknowledged, and no winning decision accepts it`);
    for (const read of observed.reads.filter(
      (read) => read.request_id === request_id && read.sentMs > sent.answeredMs,
    )) {
      ensure(read.view || mayBeStale(evidence, sent, read), `${request_id} was acknowledged, and then ${read.error}`);
    }
  }
}

function agentRecords({ observed, outboxRecords, histories, decisions }) {
  for (const { agent, command_id, type } of observed.records) {
    const replies = outboxRecords.filter(
      (outboxRecord) => outboxRecord.agent === agent && outboxRecord.in_reply_to === command_id,
    );
    ensure(replies.length > 0, `${type} ${command_id} reached the broker, and ${agent} got no reply`);
    // After a retryable refusal, a record that is read again is decided afresh.
    const decision = decisions.find(
      ({ command, reply }) => command.reply_on_topic?.command_id === command_id && !reply.error?.retryable,
    );
    // Intake's own refusals have no decision, and a record that is read twice may meet one of each.
    for (const { error } of replies.filter(({ error }) => !error || (decision && !error.retryable))) {
      // Contents cannot be sealed for a handoff that is not there yet. docs/promises.md states this limit.
      if (error?.code === 'not_found' && decision?.command.sealed) continue;
      // It also states that a record that is taken in once sealed and once unsealed is two commands, each with its reply.
      const isOtherForm = ({ command, reply }) =>
        command.reply_on_topic?.command_id === command_id &&
        !command.sealed !== !decision.command.sealed &&
        reply.error?.code === error?.code;
      if (decision && decisions.some(isOtherForm)) continue;
      ensure(decision && decision.reply.error?.code === error?.code, `${command_id} got a reply that did not win`);
    }
  }
  for (const { command, reply } of decisions) {
    if (!command.worker?.reply_to || reply.worker_lease !== command.worker.lease) continue;
    const isGrant = ({ lease, in_reply_to }) => lease === reply.worker_lease && in_reply_to === command.worker.reply_to;
    ensure(outboxRecords.some(isGrant), `The grant of ${command.request_id} was never sent to its worker`);
  }
  for (const [id, history] of histories) {
    const sent = (wanted, lease) =>
      outboxRecords.some(
        (outboxRecord) =>
          outboxRecord.request_id === id && outboxRecord.type === wanted && outboxRecord.lease === lease,
      );
    ensure(!endingOf(history) || sent('handoff.result', undefined), `The result of ${id} was never sent`);
    // A step can start and end in one decision, and then there is nothing to offer.
    history.forEach(({ type, at, data }, index) => {
      if (type !== 'hop.added' || !data.lease || history[index + 1]?.at === at) return;
      ensure(sent('handoff.offered', data.lease), `An offer of ${id} is missing`);
    });
  }
}

function contexts({ observed, decisions }) {
  for (const { request_id, view } of observed.reads.filter(({ view }) => view && !view.erased)) {
    const { command } = decisions.find(({ events }) =>
      events.some((event) => event.type === 'handoff.accepted' && event.request_id === request_id),
    ) ?? { command: undefined };
    ensure(view.hops[0].context.summary === command?.body.context.summary, `${request_id} shows another context`);
  }
}

function policies({ observed, partitions }) {
  const versions = partitions.map(({ decisions }) =>
    decisions.flatMap(({ events }) => events.filter(({ type }) => type === 'policy.changed').map(({ data }) => data)),
  );
  for (const { version, hash } of observed.policies) {
    ensure(versions[0][version - 1]?.hash === hash, `Policy ${version} was acknowledged, and is not in the log`);
  }
  versions.forEach((own, partition) => {
    const ordered = own.every(({ version }, index) => version > (own[index - 1]?.version ?? 0));
    ensure(ordered, `Partition ${partition} went back to an older policy`);
    ensure(own.at(-1)?.version === versions[0].length, `Partition ${partition} never got the newest policy`);
  });
}

export function nothingLost(evidence) {
  evidence.partitions.forEach(({ commands, decisions }, partition) => {
    const skipped = commands.find(({ offset }) => decisions[offset]?.command_offset !== offset);
    ensure(!skipped, `Command ${partition}/${skipped?.offset} has no decision`);
  });
  ensure(evidence.served, 'Clients still had no answer long after the last fault');
  acknowledgedCommands(evidence);
  agentRecords(evidence);
  contexts(evidence);
  policies(evidence);
}
