import { ensure } from '../evidence.ts';

/** At the simulated risk, this many errors among a seed's few samples take the statistic past its threshold. */
const ERRORS_FOR_ALARM = 4;
/** Checks that are sent again add samples, and then one error less can do it. */
const FEWEST_ERRORS = 3;

const eventsOf = ({ decisions }) => decisions.flatMap(({ events }) => events);
const dataOf = (events, wanted) => events.filter(({ type }) => type === wanted).map(({ data }) => data);
const lastLabels = (samples) => new Map(samples.map(({ check_id, correct }) => [check_id, correct]));

/** The monitor ends with the last label that a person gave to each sample of the last period, and with no other. */
export function labelsCountOnce({ events, partitions }) {
  const first = eventsOf(partitions[0]);
  const period = dataOf(first, 'autonomy.restored').length;
  const since = first.slice(first.findLastIndex(({ type }) => type === 'autonomy.restored') + 1);
  const counted = lastLabels(dataOf(since, 'samples.counted').flatMap(({ samples }) => samples));
  const given = lastLabels(
    dataOf(
      events.filter(({ actor }) => actor.kind === 'human'),
      'outcome.recorded',
    ),
  );
  const drawn = dataOf(events, 'sample.drawn').filter((sample) => sample.period === period);
  ensure(counted.size === drawn.length, `${drawn.length} samples were drawn, and the monitor has ${counted.size}`);
  for (const { check_id } of drawn)
    ensure(
      counted.get(check_id) === given.get(check_id),
      `The monitor has another label for ${check_id} than people gave`,
    );
  const errors = [...counted.values()].filter((correct) => correct === false).length;
  ensure(
    errors < ERRORS_FOR_ALARM || dataOf(since, 'autonomy.withdrawn').length > 0,
    `${errors} errors raised no alarm`,
  );
}

export function outcomesFindTheirChecks({ partitions }) {
  for (const { decisions } of partitions) {
    const made = new Map();
    for (const { command, events, reply, repeated } of decisions) {
      for (const { type, task_id, data } of events)
        if (type === 'check.made') made.set(data.check_id, { task_id, ...data });
      if (command.type !== 'outcome.report' || repeated) continue;
      const { check_id } = command.body;
      const [check, outcome] = [made.get(check_id), events.find(({ type }) => type === 'outcome.recorded')];
      ensure((reply.error?.code === 'not_found') === !check, `${check_id} was missed, or was found and never made`);
      const agrees = !outcome || (outcome.task_id === check.task_id && outcome.data.escalated !== check.proceed);
      ensure(agrees, `The outcome of ${check_id} is of another check`);
    }
  }
}

export function alarmsHoldEverywhere({ partitions, alarmsSent }) {
  const versions = partitions.map((partition, number) => {
    let [version, active] = [0, false];
    for (const { type, data } of eventsOf(partition)) {
      if (type === 'autonomy.withdrawn')
        ensure(!active && data.errors >= FEWEST_ERRORS, 'An alarm fired twice, or too soon');
      if (type.startsWith('autonomy.')) [version, active] = [version + 1, type === 'autonomy.withdrawn'];
      if (type === 'withdrawals.adopted') [version, active] = [data.version, data.agents.source.active];
      if (type === 'check.made') ensure(data.proceed !== active, `Partition ${number} did not go by the withdrawal`);
    }
    return version;
  });
  ensure(new Set(versions).size === 1, 'A partition never got the newest withdrawals');
  const posts = alarmsSent.filter(({ channel }) => channel !== 'webhook').map(({ id }) => id);
  ensure(new Set(posts).size === posts.length, 'Somebody was told of one alarm twice');
}
