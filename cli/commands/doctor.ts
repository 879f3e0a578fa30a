import { clusterSettingsOf } from '../../server/settings.ts';
import type { Check, SetUp } from '../doctor/check.ts';
import { clusterChecks } from '../doctor/cluster.ts';
import { databases, dataFolder } from '../doctor/data-folder.ts';
import { headChecks } from '../doctor/heads.ts';
import { mode } from '../doctor/mode.ts';
import { secret } from '../doctor/secret.ts';
import { server } from '../doctor/server.ts';
import { checkSettings } from '../doctor/settings.ts';
import { print, type JsonOption } from '../output.ts';
import { policySummary } from '../policy-file.ts';

function checksOf(setUp: SetUp): Record<string, Check> {
  const { policy, cluster } = setUp;
  return {
    mode: () => mode(setUp),
    policy: () => policySummary(policy),
    settings: () => checkSettings(setUp.env),
    data: () => dataFolder(setUp),
    files: () => databases(setUp),
    secret: () => secret(setUp),
    vault: async () => (await import('../doctor/vault.ts')).checkVault(setUp),
    ...(cluster && clusterChecks(cluster)),
    ...(cluster && { topics: async () => (await import('../doctor/topics.ts')).checkTopics(cluster, policy) }),
    ...headChecks(setUp),
    server: () => server(setUp),
  };
}

export async function doctor(options: JsonOption & { policy: string; data: string }): Promise<void> {
  const { env } = process;
  const checks = checksOf({ policy: options.policy, data: options.data, env, cluster: clusterSettingsOf(env) });
  const results = await Promise.all(
    Object.entries(checks).map(async ([name, check]) => {
      try {
        return { name, ok: true, detail: await check() };
      } catch (error) {
        return { name, ok: false, detail: (error as Error).message };
      }
    }),
  );
  const ok = results.every((result) => result.ok);
  print(
    options,
    { ok, checks: results },
    ...results.map(({ name, ok, detail }) => `${ok ? 'ok  ' : 'FAIL'} ${name.padEnd(9)}${detail}`),
  );
  if (!ok) process.exitCode = 1;
}
