// What a process has used, from Linux's /proc. Elsewhere the figures are NaN, and the rest of the benchmark still runs.
import { readFileSync } from 'node:fs';

const TICK_MS = 10;

function proc(pid: number, file: string): string {
  return process.platform === 'linux' ? readFileSync(`/proc/${pid}/${file}`, 'utf8') : '';
}

/** User and system time, over all threads. */
export function cpuMs(pid: number): number {
  const fields = proc(pid, 'stat')
    .replace(/^.*\) /s, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

/** The most that has been resident at once. */
export function peakMb(pid: number): number {
  return (Number(/^VmHWM:\s*(\d+)/m.exec(proc(pid, 'status'))?.[1]) * 1024) / 1e6;
}

export function sum(values: Iterable<number>): number {
  return [...values].reduce((total, value) => total + value, 0);
}
