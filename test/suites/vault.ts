// What every vault must do.
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { realRuntime } from '../../bus/runtime.ts';
import { CHUNK_BYTES } from '../../bus/vault/attachments.ts';
import { EncryptedVault } from '../../bus/vault/encrypted.ts';
import { rotateKey } from '../../bus/vault/rotation.ts';
import { sha256 } from '../../core/engine/canonical.ts';
import { attachmentIdOf, descriptionText } from '../../core/vault/attachments.ts';
import { addressOf, pointerTo, scopeOf } from '../../core/vault/pointers.ts';

export const KEY = 'the first key of the vault in these tests';
export const NEXT_KEY = 'the second key of the vault in these tests';

export const scopeFor = (task_id, partition = 0) => ({ scope: scopeOf(task_id, 0), task_id, partition });

/** A write of these values, with its pointers and what reading them should give. */
export function writeOf(task, values, { subjects = [], partition = 0, row = undefined } = {}) {
  const scope = scopeFor(task, partition);
  const readings = values.map((value) => ({ salt: sha256(task + value).slice(0, 32), text: JSON.stringify(value) }));
  const contents = readings.map((content) => [pointerTo(scope.scope, content, row), content]);
  return { ...scope, subjects, contents, readings, pointers: contents.map(([pointer]) => pointer) };
}

/** `storage` may be a function of the lock's options. */
export function vaultOn(storage, { key = KEY, next = undefined, installation = 'one', clock = undefined } = {}) {
  const runtime = { ...realRuntime(), ...(clock && { now: () => clock.ms }) };
  const onFatal = vi.fn();
  const keys = () => ({ key, next, source: 'PASSDOWN_VAULT_KEY' });
  const options = { installation, keys, onFatal };
  const own = typeof storage === 'function' ? storage(options) : storage;
  const put = own.put && ((write) => own.put(write, runtime.now()));
  return Object.assign(new EncryptedVault(own, runtime, options, put), { onFatal });
}

export const settle = (vault, { logged = [], erased = [] }) => vault.settle(0, { progress: 'p', logged, erased });

const T0 = 1_800_000_000_000;

/**
 * `create` makes an empty database, and gives `storage()` to open it and `sql(text)` to run a statement in it while it
 * is closed.
 */
export function vaultContract(create) {
  describe('the vault', () => {
    let database, vault;
    const clock = { ms: T0 };
    const open = async (options = {}) => {
      await vault?.close();
      database ??= await create();
      return (vault = vaultOn(database.storage(), { clock, ...options }));
    };
    const sql = async (text) => {
      await vault.close();
      const rows = await database.sql(text);
      await open();
      return rows;
    };
    const upload = (task, bytes, more = {}) =>
      vault.attachments.put({ ...scopeFor(task), name: 'a.pdf', type: 'application/pdf', bytes: [bytes], ...more });
    const download = async (id) => buffer((await vault.attachments.get(id)).bytes());
    afterEach(async () => {
      await vault?.close();
      [database, vault, clock.ms] = [undefined, undefined, T0];
    });

    test('gives back what was put, in the order asked, also to a later process', async () => {
      await open();
      const write = writeOf('t', ['Ada', 'é\u0000😀', 'x'.repeat(300_000)], { subjects: ['s2', 's1'] });
      await vault.put(write);
      const hash = (await vault.keyedHash())('salt', 'text');
      await open();
      const more = writeOf('t', ['Ada', 'later'], { subjects: ['s1', 's3'] });
      clock.ms += 5;
      await vault.put(more);
      const missing = [...writeOf('t', ['never put']).pointers, ...writeOf('other', ['Ada']).pointers];
      expect(await vault.get([...write.pointers.toReversed(), ...missing, ...more.pointers])).toEqual([
        ...write.readings.toReversed(),
        ...['damaged', 'damaged'],
        ...more.readings,
      ]);
      expect(await vault.scope(write.scope)).toEqual({
        ...scopeFor('t'),
        ...{ erased: false, subjects: ['s1', 's2', 's3'], values: 4, attachments: 0, writtenMs: T0 + 5 },
      });
      expect(await vault.scope(scopeOf('other', 0))).toBeUndefined();
      const keyedHash = await vault.keyedHash();
      expect([keyedHash('salt', 'text'), keyedHash('subject', 'text') === hash]).toEqual([hash, false]);
      expect(JSON.stringify(await sql('SELECT * FROM items'))).not.toContain(Buffer.from('later').join());
    });

    test('commits puts that are made together at once, whatever they share', async () => {
      await (await open()).keyedHash();
      const commits = vi.spyOn(vault.storage, 'write');
      const writes = Array.from({ length: 300 }, (_, n) => writeOf(`t${n % 140}`, ['same', n], { subjects: ['s'] }));
      await Promise.all(writes.map((write) => vault.put(write)));
      // Those of a thread cannot be seen from here.
      expect(commits).toHaveBeenCalledTimes(vault.storage.put ? 0 : 1);
      expect(await vault.get(writes.flatMap(({ pointers }) => pointers))).toEqual(writes.flatMap((w) => w.readings));
      expect(await vault.scopesAbout('s')).toHaveLength(140);
    });

    test('reads a changed, moved or missing value as damaged, and its neighbours as they are', async () => {
      await open();
      const write = writeOf('t', ['changed', 'replaced', 'deleted', 'sound']);
      const other = writeOf('u', ['its key is swapped']);
      await Promise.all([vault.put(write), vault.put(other)]);
      const [changed, replaced, deleted, sound] = write.pointers.map((each) => `digest = '${addressOf(each).digest}'`);
      await sql(`UPDATE items SET bytes = substr(bytes, 1, 30) WHERE ${changed}`);
      await sql(`UPDATE items SET bytes = (SELECT bytes FROM items WHERE ${sound}) WHERE ${replaced}`);
      await sql(`DELETE FROM items WHERE ${deleted}`);
      await sql(
        `UPDATE scopes SET key = (SELECT key FROM scopes WHERE scope = '${write.scope}') WHERE scope = '${other.scope}'`,
      );
      expect(await vault.get([...write.pointers, ...other.pointers])).toEqual([
        ...['damaged', 'damaged', 'damaged', write.readings[3], 'damaged'],
      ]);
      const outcomes = await Promise.allSettled([vault.put(other), vault.put(writeOf('t', ['more']))]);
      expect(outcomes).toMatchObject([{ reason: { code: 'content_damaged' } }, { status: 'fulfilled' }]);
    });

    test('keeps values that share a row as one, which is marked, swept and damaged as a whole', async () => {
      await open();
      const [logged, orphan, changed] = ['a', 'b', 'c'].map((digit) =>
        writeOf('t', ['Ada', `two\nlines ${digit}`, 'é😀'], { row: digit.repeat(16) }),
      );
      await Promise.all([logged, orphan, changed, logged].map((write) => vault.put(write)));
      await sql(`UPDATE items SET bytes = substr(bytes, 1, 60) WHERE digest = '${'c'.repeat(16)}'`);
      expect(await sql('SELECT digest FROM items')).toHaveLength(3);
      expect(await vault.scope(logged.scope)).toMatchObject({ values: 9 });
      const stranger = writeOf('t', ['not in the row'], { row: 'a'.repeat(16) });
      expect(await vault.get([orphan.pointers[1], ...stranger.pointers, ...changed.pointers])).toEqual([
        ...[orphan.readings[1], 'damaged', 'damaged', 'damaged', 'damaged'],
      ]);
      await settle(vault, { logged: logged.pointers.slice(1) });
      expect(await vault.sweep(0, T0 + 1)).toBe(2);
      expect(await vault.get([...logged.pointers, orphan.pointers[0]])).toEqual([...logged.readings, 'damaged']);
    });

    test('erases a scope whole and for good, even one that was never written, and drops later writes to it', async () => {
      await open();
      const [gone, kept, late] = ['gone', 'kept', 'late'].map((task) => writeOf(task, ['Ada'], { subjects: ['s'] }));
      await Promise.all([vault.put(gone), vault.put(kept)]);
      const { attachment_id } = await upload('gone', Buffer.from('file'));
      const erased = [scopeFor('gone'), scopeFor('late'), scopeFor('gone')];
      await Promise.all([vault.put(writeOf('gone', ['racing'])), settle(vault, { logged: gone.pointers, erased })]);
      await settle(vault, { erased });
      expect(await Promise.all([vault.put(gone), vault.put(late), vault.put(kept)])).toEqual([
        'erased',
        'erased',
        'written',
      ]);
      await expect(upload('gone', Buffer.from('file'))).rejects.toMatchObject({ code: 'erased' });
      expect(await sql('SELECT digest FROM items')).toHaveLength(1);
      expect(await vault.get([gone, late, kept].flatMap((w) => w.pointers))).toEqual([
        ...['erased', 'erased', ...kept.readings],
      ]);
      expect([await vault.attachments.get(attachment_id), await vault.attachments.renew(attachment_id)]).toEqual([
        ...['erased', false],
      ]);
      for (const { scope } of erased)
        expect(await vault.scope(scope)).toMatchObject({ erased: true, subjects: [], values: 0, attachments: 0 });
      expect(await vault.scopesAbout('s')).toEqual([scopeFor('kept')]);
      expect(await vault.scopesIdle(0, { beforeMs: T0 + 1, limit: 10 })).toEqual([scopeFor('kept')]);
    });

    test('sweeps only what its partition never logged and has not put again', async () => {
      await open();
      const write = writeOf('t', ['logged', 'orphan', 'put again', 'logged and put again']);
      const elsewhere = writeOf('u', ['orphan'], { partition: 1 });
      const many = writeOf('v', [...Array(450).keys()]);
      await Promise.all([write, elsewhere, many].map((each) => vault.put(each)));
      const [logged, orphan, renewed] = await Promise.all(
        ['logged', 'orphan', 'renewed'].map(async (text) => (await upload('t', Buffer.from(text))).attachment_id),
      );
      expect(await vault.progress(0)).toBeUndefined();
      await settle(vault, { logged: [write.pointers[0], write.pointers[3], logged, ...writeOf('x', [1]).pointers] });
      expect([await vault.progress(0), await vault.progress(1)]).toEqual(['p', undefined]);
      clock.ms += 10;
      await vault.put(writeOf('t', ['put again', 'logged and put again']));
      expect([await vault.attachments.renew(renewed), await vault.attachments.renew(logged)]).toEqual([true, true]);
      expect([await vault.sweep(0, T0), await vault.sweep(0, T0 + 10)]).toEqual([0, 452]);
      expect([await vault.attachments.renew(orphan), `${await download(renewed)}`]).toEqual([false, 'renewed']);
      expect(await vault.sweep(0, T0 + 11)).toBe(2);
      expect(await vault.get([...write.pointers, ...elsewhere.pointers])).toEqual([
        ...[write.readings[0], 'damaged', 'damaged', write.readings[3], ...elsewhere.readings],
      ]);
      expect(`${await download(logged)}`).toBe('logged');
    });

    test('lists a partition’s idle scopes in pages, by name', async () => {
      await open();
      const tasks = ['a', 'b', 'c', 'd', 'e'];
      await Promise.all([...tasks, 'busy'].map((task) => vault.put(writeOf(task, [1]))));
      await vault.put(writeOf('elsewhere', [1], { partition: 1 }));
      clock.ms += 10;
      await vault.put(writeOf('busy', []));
      const idle = tasks.map((task) => scopeFor(task)).sort((a, b) => (a.scope < b.scope ? -1 : 1));
      const page = (after) => vault.scopesIdle(0, { beforeMs: T0 + 10, after, limit: 3 });
      expect([await page(undefined), await page(idle[2].scope)]).toEqual([idle.slice(0, 3), idle.slice(3)]);
    });

    test('keeps an attachment in chunks, under an id that commits to its bytes, name and type', async () => {
      await open();
      const bytes = randomBytes(2 * CHUNK_BYTES + 5);
      const attachment = await upload('t', bytes);
      const id = attachment.attachment_id;
      expect(attachment).toMatchObject({ name: 'a.pdf', size: bytes.length, sha256: sha256(bytes) });
      const stored = await vault.attachments.get(id);
      expect(stored.attachment).toEqual(attachment);
      expect(attachmentIdOf(scopeOf('t', 0), { salt: stored.salt, text: descriptionText(attachment) })).toBe(id);
      expect((await download(id)).equals(bytes)).toBe(true);
      const pieces = [bytes.subarray(0, 7), bytes.subarray(7, CHUNK_BYTES + 9), bytes.subarray(CHUNK_BYTES + 9)];
      expect(await upload('t', bytes, { bytes: pieces })).toEqual(attachment);
      expect(await sql('SELECT digest FROM items')).toHaveLength(4);

      const others = [
        ...[await upload('u', bytes), await upload('t', Buffer.alloc(0))],
        ...[await upload('t', bytes, { name: 'b.pdf' }), await upload('t', bytes, { type: 'image/png' })],
      ];
      expect(new Set([id, ...others.map(({ attachment_id }) => attachment_id)]).size).toBe(5);
      expect(await download(others[1].attachment_id)).toHaveLength(0);
      expect(await vault.scope(scopeOf('t', 0))).toMatchObject({ values: 0, attachments: 4 });

      await sql('DELETE FROM items WHERE kind = 2 AND length(bytes) < 100');
      await expect(download(id)).rejects.toMatchObject({ code: 'content_damaged' });
      expect(await vault.attachments.renew(id)).toBe(false);
    });

    test('refuses another key and another installation, and changes nothing', async () => {
      const write = writeOf('t', ['Ada']);
      await (await open()).put(write);
      await expect((await open({ key: NEXT_KEY })).lock.verify()).rejects.toThrow(
        /PASSDOWN_VAULT_KEY is not the vault/,
      );
      await open({ installation: 'two' });
      for (const call of [
        vault.put(writeOf('u', [1])),
        settle(vault, { erased: [scopeFor('t')] }),
        vault.sweep(0, 2e12),
      ])
        await expect(call).rejects.toMatchObject({ code: 'unavailable' });
      expect(vault.onFatal.mock.calls[0][0].message).toMatch(/belongs to the installation one, and this one is two/);
      expect(await (await open()).get(write.pointers)).toEqual(write.readings);
    });

    test('rotates its key with the same pointers and hashes, and finishes a rotation that was cut short', async () => {
      await open();
      const writes = ['a', 'b', 'gone'].map((task) => writeOf(task, ['Ada']));
      await Promise.all(writes.map((write) => vault.put(write)));
      await settle(vault, { erased: [scopeFor('gone')] });
      const { attachment_id } = await upload('a', Buffer.from('file'));
      await expect(rotateKey(vault)).rejects.toThrow(/PASSDOWN_VAULT_NEXT_KEY/);

      await open({ next: NEXT_KEY });
      vi.spyOn(vault.storage, 'rewrap').mockRejectedValueOnce(new Error('cut short'));
      await expect(rotateKey(vault)).rejects.toThrow('cut short');
      const during = writeOf('during', ['Ada']);
      await Promise.all([vault.put(during), vault.put(writeOf('a', ['more']))]);
      for (const key of [KEY, NEXT_KEY]) await expect((await open({ key })).lock.verify()).rejects.toThrow(/both/);
      expect(await rotateKey(await open({ next: NEXT_KEY }))).toMatchObject({ rewrapped: 2, damaged: 0 });
      expect(await rotateKey(vault)).toMatchObject({ rewrapped: 0 });

      await expect((await open()).lock.verify()).rejects.toThrow(/is not the vault's key/);
      await open({ key: NEXT_KEY });
      expect(await vault.get([...writes, during].flatMap(({ pointers }) => pointers))).toEqual([
        ...[writes[0].readings[0], writes[1].readings[0], 'erased', during.readings[0]],
      ]);
      expect((await upload('a', Buffer.from('file'))).attachment_id).toBe(attachment_id);
    });
  });
}
