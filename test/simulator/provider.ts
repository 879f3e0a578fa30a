// Stands in for the providers. A message reaches its person when the request arrives, whatever the notifier hears.
export function sendersOf(world, process, told) {
  const sender = (channel) => ({
    send: (_address, { request_id, human }) =>
      process
        .call('provider.send', async () => {
          const outcome = world.dice.pick(['delivered', 'delivered', 'unanswered', 'failed']);
          if (outcome !== 'failed') told.contacts.push({ request_id, human, channel });
          return { outcome };
        })
        .catch(() => ({ outcome: 'unknown' })),
  });
  return { webhook: sender('webhook'), phone: sender('phone'), sms: sender('sms') };
}
