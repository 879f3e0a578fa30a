import { expect, test } from 'vitest';
import { cli } from '../support/site.ts';

const acls = (input, ...args) => cli(['acls', '--policy', '-', ...args], { input });

test('a principal stays one word of the script, and the shared topic must be asked for', async () => {
  const { stdout } = await acls('agents: { a: {} }', '--agent-principal', "User:CN={agent},O=O'Neil $HOME");
  expect(stdout).toContain(`'User:CN=a,O=O'\\''Neil $HOME' --operation Write`);
  expect(stdout).not.toMatch(/passdown\.requests\s/);
  const shared = JSON.parse((await acls('agents: { a: {} }', '--shared', '--json')).stdout).acls;
  expect(shared[2].topics).toEqual(['passdown.requests.a', 'passdown.requests']);
});

test.each([
  ['agents: { passdown: {} }', [], /like the services/],
  ['agents: { a: {}, a.position: {} }', [], /share a Kafka group/],
  ['agents: { a: {} }', ['--agent-principal', 'User:agents'], /must hold \{agent\}/],
])('rights that two would share are refused: %s %s', async (policy, args, cause) => {
  expect(await acls(policy, ...args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });
});
