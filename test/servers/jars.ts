import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { cached } from './cache.ts';
import { program, run } from './programs.ts';

export const KAFKA_VERSION = '4.1.2';
const LOG4J_VERSION = '2.25.3';
const APICURIO_VERSION = '2.3.1.Final';
const SYSTEM_TRUST_STORE = '/etc/ssl/certs/java/cacerts';

const dependency = (group: string, artifact: string, version: string): string =>
  `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`;

const KAFKA_POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>passdown</groupId><artifactId>test-broker</artifactId><version>0</version>
  <dependencies>
    ${dependency('org.apache.kafka', 'kafka_2.13', KAFKA_VERSION)}
    ${dependency('org.apache.logging.log4j', 'log4j-core', LOG4J_VERSION)}
    ${dependency('org.apache.logging.log4j', 'log4j-slf4j-impl', LOG4J_VERSION)}
  </dependencies>
</project>`;

/** Resolves to a class path that holds the Kafka broker. */
export async function kafkaClassPath(): Promise<string> {
  const folder = await cached(`kafka-${KAFKA_VERSION}`, async (target) => {
    const pom = join(target, 'pom.xml');
    await writeFile(pom, KAFKA_POM);
    await maven(target, ['-f', pom, 'dependency:copy-dependencies', `-DoutputDirectory=${join(target, 'lib')}`]);
  });
  return join(folder, 'lib', '*');
}

/** Adds Kafka's command-line tools. Their own jar is enough for those that only speak to a broker. */
export async function kafkaToolsClassPath(): Promise<string> {
  const folder = await cached(`kafka-tools-${KAFKA_VERSION}`, async (target) => {
    const artifact = `org.apache.kafka:kafka-tools:${KAFKA_VERSION}`;
    await maven(target, ['dependency:copy', `-Dartifact=${artifact}`, `-DoutputDirectory=${target}`]);
  });
  return [await kafkaClassPath(), join(folder, '*')].join(delimiter);
}

/** Resolves to the runnable jar of Apicurio Registry, which speaks Confluent's API and is published to Maven whole. */
export async function registryJar(): Promise<string> {
  const name = `apicurio-registry-app-${APICURIO_VERSION}`;
  const folder = await cached(name, async (target) => {
    const artifact = `io.apicurio:apicurio-registry-app:${APICURIO_VERSION}:tar.gz:all`;
    await maven(target, ['dependency:copy', `-Dartifact=${artifact}`, `-DoutputDirectory=${target}`]);
    const archive = join(target, `${name}-all.tar.gz`);
    await run(await program('tar'), ['-xzf', archive, '-C', target]);
    await rm(archive);
  });
  return join(folder, `${name}-runner.jar`);
}

async function maven(folder: string, args: string[]): Promise<void> {
  const [mvn, java] = await Promise.all([program('mvn'), program('java')]);
  // Maven's shared local repository is not safe for two writers.
  const repository = join(folder, 'repository');
  // conda-forge's Java brings its own authorities, and so misses any that this system adds for a mirror or proxy.
  const systemTrust = java.includes('conda-openjdk') && existsSync(SYSTEM_TRUST_STORE);
  const trust = systemTrust ? `-Djavax.net.ssl.trustStore=${SYSTEM_TRUST_STORE}` : '';
  await run(mvn, ['--batch-mode', '--quiet', `-Dmaven.repo.local=${repository}`, ...args], {
    PATH: `${dirname(java)}${delimiter}${process.env.PATH}`,
    MAVEN_OPTS: `${trust} ${process.env.MAVEN_OPTS ?? ''}`,
  });
  await rm(repository, { recursive: true });
}
