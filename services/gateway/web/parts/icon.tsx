import type { VNode } from 'preact';

const RING = 'M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18';
const PATHS = {
  back: 'M19 12H5m6-6l-6 6l6 6',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  clock: `${RING}M12 7.5V12l3 2`,
  cross: 'M6 6l12 12M18 6L6 18',
  eye: 'M2.5 12Q6 5.5 12 5.5T21.5 12Q18 18.5 12 18.5T2.5 12M12 9.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5',
  info: `${RING}M12 11v5.5M12 7.7v.1`,
  offline: 'M3 9q9-7.5 18 0M6.5 13q5.5-4.5 11 0M12 18v.1M4 4l16 16',
  search: 'M10.5 4a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M15.5 15.5L20 20',
  shield: 'M12 3l7.5 3v6q0 6.5-7.5 9q-7.5-2.5-7.5-9V6zM9 12l2.2 2.2L15.2 10',
  warning: 'M12 4l9 16H3zM12 10.5v4M12 17.2v.1',
};
export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
