// A person on the telephone, behind the stand-in for Twilio, which counts every call that it is asked to place.
import { setTimeout as sleep } from 'node:timers/promises';
import { startTwilio } from '../support/twilio.ts';
import type { Callers } from './callers.ts';
import type { Fleet } from './fleet.ts';

/** Call it before the fleet starts. */
export async function startPhone(fleet: Fleet) {
  const notifiers = fleet.urlsOf('notifier');
  let callbacks = 0;
  const twilio = await startTwilio({
    route: (url) => url.replace(notifiers[0], notifiers[callbacks++ % notifiers.length]),
    // Some calls are placed and never confirmed, which is when a notifier is most tempted to ring again.
    intercept: async ({ sid, requestId }) => (requestId && !sid && twilio.calls.length % 5 === 0 ? 'lose' : undefined),
    async onCall(call) {
      if (!call.requestId) return;
      const picksUp = twilio.calls.length % 2 === 0;
      // A slow provider gives the faults time to strike between the grant and the report.
      await sleep(1000);
      // A callback that meets a dead notifier is lost, as it would be.
      void (picksUp ? call.play(['1', '1', '7']) : call.hangUp('no-answer')).catch(() => {});
    },
  });
  Object.assign(fleet.env, twilio.env, { PASSDOWN_PUBLIC_URL: notifiers[0] });
  return {
    stop: twilio.stop,
    callsAbout: (requestId: string): number => twilio.callsAbout(requestId).length,
    async consent(callers: Callers): Promise<void> {
      const act = (verb, code?) =>
        callers.call('human:cay', 'POST', `/v1/contacts/cay/${verb}`, { channel: 'phone', code });
      await act('enroll');
      for (const giveUp = Date.now() + 60_000; twilio.calls.length === 0; await sleep(50))
        if (Date.now() > giveUp) throw new Error('The call with the code never came');
      await twilio.calls[0].play(['1', '']);
      await act('verify', /code is ([\d, ]+)/.exec(twilio.calls[0].heard.join(' '))[1].replace(/\D/g, ''));
      await act('consent');
    },
  };
}
