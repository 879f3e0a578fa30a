// The person at the far end of a SIP call: a second baresip, which records what it hears.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { realRuntime } from '../../bus/runtime.ts';
import { Baresip } from '../../services/notifier/channels/baresip.ts';
import { recordSilence, recordSpeech } from '../../services/notifier/channels/speech.ts';
import { eventually } from './people.ts';
import { scratch } from './site.ts';

const FRAME_BYTES = 160;
const [WAV_HEADER_BYTES, LEAD_FRAMES, COMPARED_FRAMES] = [44, 40, 200];

/** How loud each 10 ms of a WAV file is. It survives the codec, and differs from sentence to sentence. */
function loudnessOf(file) {
  const bytes = readFileSync(file).subarray(WAV_HEADER_BYTES);
  return Array.from({ length: Math.floor(bytes.length / FRAME_BYTES) }, (_, frame) => {
    let sum = 0;
    for (let at = 0; at < FRAME_BYTES; at += 2) sum += Math.abs(bytes.readInt16LE(frame * FRAME_BYTES + at));
    return sum;
  });
}

function correlation(a, b) {
  const [x, y] = [a, b].map((values) => {
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return values.map((value) => value - mean);
  });
  return x.reduce((sum, value, at) => sum + value * y[at], 0) / (Math.hypot(...x) * Math.hypot(...y) || 1);
}

export async function startSoftphone(modules, port) {
  const folder = scratch();
  const audio = join(folder, 'silence.wav');
  await recordSilence(audio);
  const config = [`sip_listen 127.0.0.1:${port}`, 'net_interface 127.0.0.1', 'module sndfile.so', `snd_path ${folder}`];
  const options = { folder, modules, audio, config, account: '<sip:ann@127.0.0.1>;regint=0', lifetimeSeconds: 900 };
  const phone = await Baresip.start(options, realRuntime());

  /** How well the first two seconds of these words match any part of the latest call, from 0 to 1. */
  async function likenessTo(text) {
    const file = join(folder, 'expected.wav');
    await recordSpeech(text, file);
    const expected = loudnessOf(file).slice(LEAD_FRAMES, LEAD_FRAMES + COMPARED_FRAMES);
    return () => {
      const recordings = readdirSync(folder).filter((name) => name.endsWith('-dec.wav'));
      const heard = loudnessOf(join(folder, recordings.sort().at(-1)));
      const starts = heard.slice(COMPARED_FRAMES).keys();
      return Math.max(0, ...[...starts].map((at) => correlation(expected, heard.slice(at, at + COMPARED_FRAMES))));
    };
  }

  return {
    address: `sip:ann@127.0.0.1:${port}`,
    pickUp: () => phone.command('accept'),
    hangUp: () => phone.command('hangup'),
    press: (key) => phone.command('sndcode', key),
    hasHeard: async (text) => (await likenessTo(text))() > 0.9,
    async hears(text) {
      const likeness = await likenessTo(text);
      await eventually(() => expect(likeness()).toBeGreaterThan(0.9));
    },
    async until(type) {
      for (const giveUp = Date.now() + 90_000; Date.now() < giveUp;)
        if ((await phone.next(1000))?.type === type) return;
      throw new Error(`No ${type} came`);
    },
    async stop() {
      await phone.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
