import type { VNode } from 'preact';
import { useShell } from '../context.ts';
import { useNow } from '../hooks.ts';
import { moment, span } from '../words.ts';
import { Icon } from './icon.tsx';

const URGENT_MS = 5 * 60_000;
const SOON_MS = 60 * 60_000;

export function Countdown({ to }: { to: string }): VNode {
  const left = Date.parse(to) - useNow();
  const tone = left < URGENT_MS ? 'bad' : left < SOON_MS ? 'warn' : 'plain';
  return (
    <time class={`countdown ${tone}`} dateTime={to} title={moment(to)}>
      <Icon name="clock" />
      {left > 0 ? `${span(left)} left` : 'Time is up'}
    </time>
  );
}

export function When({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={time}>
      {moment(time)}
    </time>
  );
}

export function Looking({ id }: { id: string }): VNode | null {
  const people = useShell().looking[id];
  if (!people) return null;
  return (
    <span class="tag info">
      <Icon name="eye" />
      {people.join(', ')} {people.length === 1 ? 'is' : 'are'} looking
    </span>
  );
}
