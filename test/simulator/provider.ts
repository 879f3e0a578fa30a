// Stands in for the providers. A message reaches its person when the request arrives, whatever the notifier hears.
const OUTCOMES = {
  phone: ['placed', 'placed', 'unanswered', 'failed'],
  sms: ['delivered', 'delivered', 'failed'],
  webhook: ['delivered', 'delivered', 'failed'],
};

export function sendersOf(world, process, onContact) {
  const sender = (channel) => ({
    send: (_address, { id, request_id, human }) =>
      process
        .call('provider.send', async () => {
          const outcome = world.dice.pick(OUTCOMES[channel]);
          if (outcome !== 'failed') onContact({ id, request_id, human, channel });
          return { outcome, ref: outcome === 'placed' ? id : undefined };
        })
        .catch(() => ({ outcome: channel === 'phone' && world.dice.chance(0.5) ? 'unconfirmed' : 'unknown' })),
  });
  return Object.fromEntries(Object.keys(OUTCOMES).map((channel) => [channel, sender(channel)]));
}
