// An agent that is often wrong goes on alone, people label and relabel its spot checks, and an admin may restore it.
const actor = (kind, id) => ({ kind, id, authenticated_by: 'token' });

async function checkAndLabel({ random, clock }, submit, number) {
  await clock.sleep(random.between(0, 4000));
  const [task_id, key] = [`checked-${number}`, random.chance(0.5) ? 'once' : undefined];
  const { check_id } = (await submit(actor('agent', 'source'), 'check.request', { task_id }, key)) ?? {};
  if (check_id && random.chance(0.3)) {
    // The id of a check that a nearby command would have made.
    const offset = Math.abs(parseInt(check_id.slice(12, 24), 16) + random.pick([-2, -1, 1, 2]));
    const madeUp = check_id.slice(0, 12) + offset.toString(16).padStart(12, '0') + check_id.slice(24);
    await submit(actor('agent', 'source'), 'outcome.report', { check_id: madeUp, correct: true });
  }
  for (let left = check_id ? random.pick([0, 1, 1, 1, 2, 2]) : 0; left > 0; left--) {
    await clock.sleep(random.wait(1000));
    const who = random.pick([
      actor('human', 'ann'),
      actor('human', 'bob'),
      actor('human', 'bob'),
      actor('agent', 'source'),
    ]);
    await submit(who, 'outcome.report', { check_id, correct: who.kind === 'agent' || random.chance(0.15) });
  }
}

export async function beSpotChecked(world, connections) {
  const { random, clock } = world;
  const submit = async (actor, type, body, repeatKey = undefined) =>
    (await connections.ask(({ handoffService }) => handoffService.submit({ type, actor, body, repeatKey }))).value
      ?.reply.data;
  await Promise.all(Array.from({ length: 8 }, (_, number) => checkAndLabel(world, submit, number)));
  await clock.sleep(random.wait(1500));
  if (random.chance(0.5)) await submit(actor('admin', 'admin'), 'autonomy.restore', { name: 'source' });
  await submit(actor('agent', 'source'), 'check.request', { task_id: `checked-${random.between(0, 7)}` });
}
