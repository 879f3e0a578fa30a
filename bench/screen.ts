// How the screen's time grows on awkward text: 4 MiB against 1 MiB, where linear work gives 4 and quadratic work 16.
import { findAll } from '../core/screen/find.ts';

const MIB = 2 ** 20;
const UNITS = [
  ...['a', '1', ' ', '@', '1 ', '1-', '1.', '4111 ', '+1 ', '(1)', '0123 ', 'tel:', 'card 1 '],
  ...['a@', 'a.', '@a.', 'a%40', `${'a'.repeat(63)}@${'b.'.repeat(9)}1 `, 'a@example.com ', 'DE89 ', 'é', '１', '\\n'],
  ...['eyJ', 'eyJaaaaaaaa.', 'sk-', '://a:', 'password', 'password=x ', 'Bearer ', '-----BEGIN PRIVATE KEY'],
];

/** CPU time, the least of three runs, so that other load counts for little. */
function millisecondsFor(unit: string, length: number): number {
  // The ending gets the text past the cheap tests that would spare it the search.
  const text = `${unit.repeat(Math.floor(length / unit.length))} 1234567 @ +`;
  const runs = [0, 1, 2].map(() => {
    const start = process.cpuUsage();
    findAll(text, { key: 'password' });
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000;
  });
  return Math.min(...runs);
}

const rows = UNITS.map((unit) => {
  const [small, large] = [millisecondsFor(unit, MIB), millisecondsFor(unit, 4 * MIB)];
  return { text: unit.slice(0, 24), ms_at_4_mib: Math.round(large), growth: Number((large / small).toFixed(1)) };
});
console.table(rows);
if (rows.some(({ growth }) => growth > 10)) process.exitCode = 1;
