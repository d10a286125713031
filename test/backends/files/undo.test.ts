/** The undo works on a user's own files, so each of these looks for a way to lose one. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fsp from 'node:fs/promises';
import { join } from 'node:path';
import { check, createRig, filesBackend, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { needs } from '../../support/prerequisites.ts';
import { scratchDir } from '../../support/scratch.ts';

function folder() {
  const dir = scratchDir();
  const at = (name: string) => join(dir, name);
  fs.writeFileSync(at('config'), 'precious');
  const contents = () =>
    Object.fromEntries(fs.readdirSync(dir).map((it) => [it, fs.readFileSync(at(it), 'utf8')]));
  return { dir, at, contents };
}

async function undoing(rig: Rig) {
  const files = await rig.use(filesBackend);
  files.intercept({ undo: true });
  return files;
}

async function undone(work: (scratch: (name: string) => string, rig: Rig) => unknown) {
  const rig = createRig();
  try {
    await work((await undoing(rig)).scratch, rig);
  } finally {
    await rig.close();
  }
}

const PUTTING_BACK = {
  rename: (from: string, to: string) => fsp.rename(from, to),
  copy: (from: string, to: string) => fsp.copyFile(from, to).then(() => fsp.unlink(from)),
};

test.for([
  ['before', 'rename'],
  ['after', 'rename'],
  ['before', 'copy'],
  ['after', 'copy'],
] as const)('keeps a file set aside %s intercept(), after a cleanup by %s', async ([when, how]) => {
  const { at, contents } = folder();
  const { failure } = await check(
    async (rig) => {
      if (when === 'before') fs.renameSync(at('config'), at('backup'));
      await undoing(rig);
      if (when === 'after') fs.renameSync(at('config'), at('backup'));
      rig.onClose(() => PUTTING_BACK[how](at('backup'), at('config')));
      await fsp.writeFile(at('config'), rig.choose('text', ['a', 'b']));
    },
    { faults: 0 },
  );
  expect(contents()).toEqual({ config: 'precious' });
  expect(failure?.report).toBeUndefined();
});

test('does not bring back what a cleanup removes', async () => {
  const { dir, at } = folder();
  await undone((_, rig) => {
    rig.onClose(() => fs.rmSync(dir, { recursive: true }));
    fs.writeFileSync(at('other'), 'new');
    fs.renameSync(at('other'), at('config'));
  });
  expect(fs.existsSync(dir)).toBe(false);
});

test('undoes a write through a hard link, in the scratch folder or removed since', async () => {
  const { at, contents } = folder();
  for (const isInScratch of [true, false]) {
    await undone((scratch) => {
      const link = (isInScratch ? scratch : at)('link');
      fs.linkSync(at('config'), link);
      fs.writeFileSync(link, 'spoilt');
      fs.unlinkSync(link);
    });
    expect(contents()).toEqual({ config: 'precious' });
  }
});

test('puts a file back without writing into the one that took its name', async () => {
  const { at, contents } = folder();
  fs.writeFileSync(at('other'), 'other');
  await undone((scratch) => {
    fs.linkSync(at('config'), scratch('link'));
    fs.renameSync(scratch('link'), at('other'));
  });
  expect(contents()).toEqual({ config: 'precious', other: 'other' });
});

test('brings back the target that a failed copy removes', async () => {
  const { at, contents } = folder();
  await undone((scratch) => expect(fsp.copyFile(scratch(''), at('config'))).rejects.toThrow('E'));
  expect(contents()).toEqual({ config: 'precious' });
});

test('follows `..` in a link as the system does', async () => {
  const [{ at, contents }, other] = [folder(), scratchDir()];
  fs.mkdirSync(at('sub'));
  fs.symlinkSync(at('sub'), join(other, 'sub'));
  fs.symlinkSync('sub/../config', join(other, 'link'));
  await undone(() => fs.writeFileSync(join(other, 'link'), 'spoilt'));
  fs.rmdirSync(at('sub'));
  expect(contents()).toEqual({ config: 'precious' });
});

test('refuses a change that it could not undo', async ({ skip }) => {
  needs(skip, 'linux');
  const { dir, at } = folder();
  const odd = Buffer.concat([Buffer.from(at('odd')), Buffer.of(0xff)]);
  fs.writeFileSync(odd, 'precious');
  const pipe = join(scratchDir(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  await undone((scratch) => {
    expect(() => fs.unlinkSync(odd)).toThrow('cannot be undone');
    expect(() => fs.renameSync(dir, scratch('moved'))).toThrow('cannot be undone');
    expect(() => fs.unlinkSync(pipe)).toThrow('cannot be undone');
  });
  expect([fs.readFileSync(odd, 'utf8'), fs.existsSync(pipe)]).toEqual(['precious', true]);
});

test('overwrites nothing when a file cannot be moved back, and says so', async ({ skip }) => {
  needs(skip, 'linux');
  const { at } = folder();
  fs.writeFileSync(at('old'), 'old');
  const error = await undone(() => {
    fs.renameSync(at('config'), at('old'));
    execFileSync('mkdir', [at('config')]);
  }).catch((it: Error) => it);
  expect(fs.readFileSync(at('old'), 'utf8')).toBe('precious');
  expect(String(error)).toContain(at('config'));
  const copy = /old content is in (\S+)\./.exec(String(error))![1]!;
  expect(fs.readFileSync(copy, 'utf8')).toBe('old');
  fs.rmSync(join(copy, '..'), { recursive: true });
});

test.for(['fails', 'returns'])('code that is under way when a run %s is undone', async (how) => {
  const { at, contents } = folder();
  await check(
    async (rig) => {
      await undoing(rig);
      rig.onClose(() => fsp.access(at('.')).then(() => fsp.readdir(at('.'))));
      const remove = () => fs.rmSync(at('config'));
      void fsp.stat(at('config')).then(remove, remove);
      if (how === 'fails') throw new Error('early');
    },
    { faults: 0, runs: 5 },
  );
  await new Promise((resolve) => setTimeout(resolve, 20));
  expect(contents()).toEqual({ config: 'precious' });
});

test('undoes the changes if the process exits in the middle of a run', async () => {
  const { at, contents } = folder();
  const before = process.listeners('exit');
  const added = () => process.listeners('exit').filter((it) => !before.includes(it));
  await undone(() => {
    fs.unlinkSync(at('config'));
    for (const listener of added()) listener(1);
    expect(contents()).toEqual({ config: 'precious' });
  });
  expect(added()).toEqual([]);
});
