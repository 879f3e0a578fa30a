// The production services, wired as `serve` wires them, in processes that restart when they die.
import { Bus } from '../../bus/bus.ts';
import { AgentTopics } from '../../bus/log/agent-topics.ts';
import { ensureInstalled } from '../../bus/log/installation.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { retryForever } from '../../bus/runtime.ts';
import { RULES_VERSION } from '../../core/engine/versions.ts';
import { signerOf } from '../../core/proofs/note.ts';
import { Claimer } from '../../services/gateway/claims.ts';
import { Custodian } from '../../services/gateway/custody.ts';
import { HandoffService } from '../../services/gateway/handoff-service.ts';
import { startKafkaDoor } from '../../services/gateway/kafka/door.ts';
import { Authenticator } from '../../services/http/authenticator.ts';
import { CheckpointSigner } from '../../services/ledger/checkpoint-signer.ts';
import { LedgerShard } from '../../services/ledger/shard.ts';
import { InboundHandler } from '../../services/notifier/inbound.ts';
import { startNotifier } from '../../services/notifier/notifier.ts';
import { startRouter } from '../../services/router/router.ts';
import { sendersOf } from './provider.ts';
import { OTHER_RULES, POLICIES, policiesFor, USUAL_RULES, withSpotChecks, withVault } from './scenario.ts';
import { MemoryDisk } from './world/memory-disk.ts';
import { Process } from './world/process.ts';

export const SIGNER = signerOf('passdown/simulator', Buffer.alloc(32, 7));
/** A checkpoint signer uses verifiers only to warn of a foreign key, which is not worth their time here. */
const KEYRING = { signers: [SIGNER], verifiers: [] };

export class Cluster {
  /** The newest process of each replica, by names such as `router-0`. */
  processes = new Map();
  disks = [];
  /** What made a service give up. No simulated fault should. */
  fatal = [];
  /** Hears of each message that reaches a person. */
  onContact = () => {};
  /** The messages about alarms that reached a person. */
  alarmsSent = [];
  #world;
  #starts = 0;

  /** `rules` holds the run on one version. Without it, half of the seeds start on version 1 and upgrade. */
  constructor(world, rules) {
    this.#world = world;
    this.partitions = world.random.pick([1, 1, 2]);
    const drawn = world.random.pick([1, RULES_VERSION]);
    this.firstRules = rules ?? drawn;
    this.finalRules = rules ?? RULES_VERSION;
    this.hasTiers = this.firstRules > 1 && !world.faults.outage && world.random.chance(0.35);
    this.hasTeam = this.firstRules > 1 && !world.faults.outage && !this.hasTiers && world.seed % 2 === 0;
    this.hasSpotChecks = this.firstRules > 1 && !world.faults.outage && !this.hasTiers && world.seed % 4 === 1;
    this.policies = policiesFor(world.faults.outage, this.hasTiers, this.firstRules);
    if (this.hasSpotChecks) this.policies = this.policies.map(withSpotChecks);
    this.startPolicy = world.faults.outage ? world.random.pick(this.policies) : this.policies[0];
    this.hasVault = this.firstRules > 1 && !world.faults.outage?.outlastsCalls && world.seed % 3 === 0;
    if (this.hasVault) this.#addVault();
  }

  #addVault() {
    const { random } = this.#world;
    this.#world.addVault();
    this.retain = random.pick([undefined, '1s', '1s', '4s']);
    this.policies = this.policies.map((policy) => withVault(policy, this.retain));
    /** From when the vault is known to be on. Where that is not the start, an admin turns it on. */
    this.vaultOnFromMs = random.chance(0.3) ? Infinity : 0;
    this.startPolicy = withVault(this.startPolicy, this.retain);
    if (this.vaultOnFromMs > 0) delete this.startPolicy.policy.vault;
  }

  #install(log, runtime) {
    return ensureInstalled(log, runtime, { usual: this.partitions, rulesVersion: this.firstRules });
  }

  async start() {
    const { random, faults, log } = this.#world;
    // In the other seeds, the processes race to install.
    if (random.chance(0.9)) await this.#install(log, new Process(this.#world, 'init').runtime);
    const counts = { router: random.pick([1, 2, 2]), gateway: random.between(1, 2), notifier: random.between(1, 2) };
    for (const [service, count] of Object.entries({ ...counts, ledger: random.pick([1, 1, 1, 2]) })) {
      for (let replica = 0; replica < count; replica++) this.#launch(service, replica);
    }
    faults.schedule('zombie', () =>
      this.running('router').forEach((router) => router.evict(random.between(500, 4000))),
    );
    faults.schedule('zombie', () => random.pick([...this.processes.values()]).evict(random.between(500, 4000)));
    // Under version 1 of the rules, time stands still after a step back.
    if (this.firstRules > 1) faults.schedule('clock step', () => this.#world.stepClocks());
    faults.schedule('crash', () => random.pick([...this.processes.values()]).kill());
    faults.schedule('faulty topic', () => {
      const topic = TOPIC.agent(random.pick(Object.keys(this.startPolicy.policy.agents)));
      log.faulty.add(topic);
      this.#world.clock.after(random.wait(4000), () => log.faulty.delete(topic));
    });
    faults.outage?.onBegin(() => this.running(faults.outage.target).forEach((process) => process.kill()));
  }

  running(service) {
    return [...this.processes.values()].filter(({ name }) => name.startsWith(service));
  }

  #launch(service, replica) {
    const { random, clock, faults } = this.#world;
    const downForMs = faults.downForMs(service);
    if (downForMs > 0) return void clock.after(downForMs, () => this.#launch(service, replica));
    const process = new Process(this.#world, `${service}-${replica}.${this.#starts++}`);
    this.processes.set(`${service}-${replica}`, process);
    if (faults.has('skew') && faults.record('skew')) process.skewMs = random.pick([-1, 1]) * random.wait(2000);
    process.onDeath(() => clock.after(random.wait(2000), () => this.#launch(service, replica)));
    const onFatal = (error) => this.fatal.push(`${process.name} gave up: ${error.message}`);
    const { log, store, runtime } = process;
    const { signal } = new AbortController();
    retryForever(runtime, 'install', signal, () => this.#install(log, runtime))
      .then((installation) => {
        const bus = new Bus(log, store, runtime, installation, process.vault);
        return this.#services[service]({ process, replica, bus, signal, onFatal });
      })
      .catch(onFatal);
  }

  #services = {
    router: ({ bus, onFatal }) => {
      const { faults, random } = this.#world;
      const other = faults.has('other rules') && random.chance(0.5) && faults.record('other rules');
      const agentTopics = new AgentTopics(bus);
      startRouter(bus, {
        agentTopics,
        startPolicy: this.startPolicy,
        rules: other ? OTHER_RULES : USUAL_RULES,
        onFatal,
      });
    },

    gateway: ({ process, bus, onFatal }) => {
      const handoffService = new HandoffService(bus, new Authenticator(bus, 'a secret'));
      startKafkaDoor({ handoffService, agentTopics: new AgentTopics(bus) }, onFatal);
      const custodian = new Custodian(bus, handoffService.sealer, true);
      process.api = { handoffService, claimer: new Claimer(handoffService), custodian };
    },

    notifier: ({ process, bus, onFatal }) => {
      const notifier = {
        codeOf: () => '123456',
        bus,
        policy: async () => (await bus.inForce.policy()).policy,
        senders: sendersOf(this.#world, process, (contact) => this.onContact(contact), this.alarmsSent),
        addressOf: async (digest) => POLICIES[0].book[digest],
      };
      startNotifier(notifier, onFatal);
      process.api = { inbound: new InboundHandler(notifier, 'a secret') };
    },

    ledger: async ({ process, replica, bus, signal, onFatal }) => {
      const disk = (this.disks[replica] ??= new MemoryDisk(this.#world.random, this.partitions));
      process.onDeath(() => disk.cutPower());
      const shards = bus.partitions.map(
        (shard) => new LedgerShard(bus, shard, disk.filesOf(shard, process), disk.catalog),
      );
      for (const shard of shards) await retryForever(bus.runtime, 'check the ledger', signal, () => shard.check());
      process.checkpointSigners = shards.map((shard) => new CheckpointSigner(bus, shard, KEYRING, onFatal));
      await Promise.all([...shards, ...process.checkpointSigners].map((part) => part.run(signal)));
    },
  };
}
