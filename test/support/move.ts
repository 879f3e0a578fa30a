// Moves a test's embedded installation to a cluster, as the manual says to.
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cli, MAIN, run } from './site.ts';

export class Move {
  constructor(site, stackEnv) {
    // The folder has a key of its own, and a move does not touch the registry.
    const { PASSDOWN_VAULT_KEY, PASSDOWN_SCHEMA_REGISTRY_URL, ...servers } = stackEnv;
    Object.assign(this, { site, servers, from: site.data, newVaultKey: PASSDOWN_VAULT_KEY });
    this.env = { ...servers, PASSDOWN_TOPIC_PREFIX: site.prefix, PASSDOWN_KAFKA_SESSION_MS: '3000' };
  }

  run(args = [], env = {}) {
    return cli(['migrate', '--from', this.from, ...args], { env: { ...this.env, ...env } });
  }

  /** The process gets SIGKILL as it prints a line of progress that begins so. */
  runUntil(line) {
    const hook = `console.error = (text) => text.startsWith(${JSON.stringify(line)}) && process.kill(process.pid, 9)`;
    const args = ['--import', `data:text/javascript,${encodeURIComponent(hook)}`, MAIN, 'migrate', '--from', this.from];
    return run(process.execPath, args, { env: this.env });
  }

  /** Starts the site on the cluster in a new folder, with what the summary asks for and nothing else. */
  async start({ keys, addresses }) {
    const { site } = this;
    const given = keys.map(({ setting, file }) => [setting, readFileSync(file, 'utf8').trim()]);
    site.env = { ...this.env, PASSDOWN_VAULT_KEY: this.newVaultKey, ...Object.fromEntries(given) };
    site.cluster = this.servers;
    site.data = join(site.folder, 'cluster-data');
    mkdirSync(site.data);
    if (addresses) copyFileSync(addresses, join(site.data, 'addresses.json'));
    site.builds.all = undefined;
    await site.start('all');
  }
}
