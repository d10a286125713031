/** Ordinary uses of `node:fs`. Each gets a folder with `a.txt`, `sub/b.txt` and `link` in it. */
import { once } from 'node:events';
import fs, { readFile as namedReadFile } from 'node:fs';
import fsp, { stat as namedStat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';

/** As graceful-fs and every CommonJS module that destructures hold them. */
const saved = { ...fs };

/** All that the callback is given. */
const call = (run, ...args) => new Promise((resolve) => run(...args, (...all) => resolve(all)));
const settled = (promise: Promise<unknown>) => promise.catch((error: unknown) => error);
const caught = (work: () => unknown) => settled(Promise.resolve().then(work));
const names = async (dir: fs.Dir) => {
  const found = [];
  for await (const entry of dir) found.push([entry.name, entry.isDirectory(), entry.parentPath]);
  return found.toSorted((a, b) => String(a).localeCompare(String(b)));
};
const steady = (stats: fs.Stats | fs.BigIntStats) => [
  stats.constructor.name,
  Object.keys(stats),
  [stats.mode, stats.size, stats.nlink, stats.uid, stats.blksize],
];

/** Calls that exist in all three forms, with `@` for the folder. */
// prettier-ignore
const CALLS: readonly (readonly [string, ...unknown[]])[] = [
  ['readFile', '@/a.txt'], ['readFile', '@/a.txt', 'utf8'], ['readFile', '@/a.txt', 'hex'],
  ['readFile', '@/no'], ['readFile', '@/no', 'utf8'], ['readFile', '@/sub'],
  ['readFile', '@/sub', 'utf8'], ['readFile', '@/a.txt/x'], ['readFile', '@/a\0'],
  ['writeFile', '@/new', 'é'], ['writeFile', '@/new', 'x', { flag: 'wx' }],
  ['writeFile', '@/new', Buffer.from('bytes'), { flush: true }], ['writeFile', '@/no/new', 'x'],
  ['appendFile', '@/new', '6869', 'hex'], ['truncate', '@/new', 6], ['readFile', '@/new', 'utf8'],
  ['access', '@/a.txt'], ['access', '@/no'], ['access', '@/a.txt', 1], ['access', '@/a.txt', 99],
  ['stat', '@/no'], ['lstat', '@/a.txt/x'], ['stat', '@/no', { throwIfNoEntry: false }],
  ['readdir', '@'], ['readdir', '@', 'buffer'], ['readdir', '@', { withFileTypes: true }],
  ['readdir', '@', { recursive: true }], ['readdir', '@/a.txt'], ['opendir', '@/no'],
  ['readlink', '@/link'], ['readlink', '@/link', 'buffer'], ['readlink', '@/a.txt'],
  ['realpath', '@/sub/../link'], ['realpath', '@/no'], ['statfs', '@/no'],
  ['mkdir', '@/d'], ['mkdir', '@/d'], ['mkdir', '@/d/e/f', { recursive: true }],
  ['mkdir', '@/d', { recursive: true }], ['mkdir', '@/a.txt/x', { recursive: true }],
  ['mkdir', '@/a.txt', { recursive: true }], ['mkdtemp', '@/no/t'],
  ['rmdir', '@/d'], ['rmdir', '@/d/e/f'], ['unlink', '@/no'], ['unlink', '@/sub'],
  ['rename', '@/new', '@/d/moved'], ['rename', '@/no', '@/x'], ['link', '@/a.txt', '@/hard'],
  ['link', '@/a.txt', '@/hard'], ['symlink', 'no', '@/dangling'], ['symlink', 'no', '@/link'],
  ['copyFile', '@/a.txt', '@/copy'], ['copyFile', '@/a.txt', '@/copy', 1], ['copyFile', '@/no', '@/x'],
  ['chmod', '@/copy', '600'], ['chmod', '@/no', 0o600], ['chown', '@/no', 0, 0],
  ['lchown', '@/link', -1, -1], ['utimes', '@/no', 1, 1], ['lutimes', '@/link', 1, 1],
  ['cp', '@/sub', '@/sub2', { recursive: true }], ['readdir', '@/sub2'],
  ['rm', '@/d'], ['rm', '@/d', { recursive: true }], ['rm', '@/no'], ['readdir', '@'],
];

function inForm(make: (name: string, args: unknown[]) => Promise<unknown>) {
  return async (dir: string) => {
    const results = [];
    for (const [name, ...args] of CALLS) {
      const given = args.map((it) => (typeof it === 'string' ? it.replace('@', dir) : it));
      results.push([name, ...given, await make(name, given)]);
    }
    return results;
  };
}

export const PROGRAMS: Record<string, (dir: string) => Promise<unknown>> = {
  promises: inForm((name, args) => caught(() => fsp[name](...args))),
  callbacks: inForm((name, args) => settled(call(fs[name], ...args))),
  'saved callbacks': inForm((name, args) => settled(call(saved[name], ...args))),
  'sync calls': inForm((name, args) => caught(() => fs[`${name}Sync`](...args))),
  'named imports and promisify': async (dir) => [
    await promisify(namedReadFile)(`${dir}/a.txt`, 'utf8'),
    steady(await namedStat(new URL(`file://${dir}/link`))),
    await promisify(fs.exists)(`${dir}/no`),
    await call(fs.realpath.native, `${dir}/link`),
  ],
  async stats(dir) {
    await fsp.utimes(`${dir}/a.txt`, new Date(-1500), 1234.5);
    const all = [await fsp.stat(`${dir}/a.txt`), await fsp.stat(`${dir}/link`, { bigint: true })];
    const { type, bsize, blocks } = await fsp.statfs(dir);
    return [
      all.map((it) => [steady(it), it.atime, it.mtimeMs, it.ino === all[0]!.ino]),
      steady(await fsp.lstat(`${dir}/link`)),
      [type, bsize, blocks],
    ];
  },
  async descriptors(dir) {
    const [, fd] = (await call(fs.open, `${dir}/new`, 'w+')) as [unknown, number];
    const buffer = Buffer.alloc(6, '.');
    return [
      await call(fs.write, fd, 'héllo'),
      await call(fs.write, fd, '2021', 1, 'hex'),
      await call(fs.write, fd, Buffer.from('abcdef'), 2, 3),
      await call(fs.writev, fd, [Buffer.from('1'), new Uint16Array([0x3332])], 9),
      await call(fs.read, fd, buffer, 1, 4, 2n),
      await call(fs.readv, fd, [Buffer.alloc(2), Buffer.alloc(20)], 0),
      fs.writeSync(fd, 'sync'),
      await call(fs.ftruncate, fd, 11),
      await call(fs.fchmod, fd, 0o640),
      await call(fs.fsync, fd),
      await call(fs.fdatasync, fd),
      steady(fs.fstatSync(fd)),
      await call(fs.readFile, fd, 'utf8'),
      await call(fs.close, fd),
      await settled(call(fs.close, 'no number')),
      await call(fs.fstat, 2 ** 29),
    ];
  },
  async 'a FileHandle'(dir) {
    const handle = await fsp.open(`${dir}/a.txt`, 'r+');
    const results = [
      await handle.read(Buffer.alloc(3), 0, 3, null),
      await handle.write('XY'),
      await handle.readFile('utf8'),
      await handle.appendFile('\nmore'),
      steady(await handle.stat()),
    ];
    const late = handle.read({ buffer: Buffer.alloc(2), position: 0 });
    await Promise.all([handle.close(), handle.close()]);
    const lines = [];
    for await (const line of (await fsp.open(`${dir}/a.txt`)).readLines()) lines.push(line);
    const readOnly = await fsp.open(`${dir}/a.txt`);
    const refused = await settled(readOnly.write('x'));
    await readOnly.close();
    return [results, await late, await settled(handle.stat()), lines, refused];
  },
  async 'a Dir'(dir) {
    const opened = await fsp.opendir(`${dir}/sub`);
    const reads = [await opened.read(), opened.readSync(), await opened.close()];
    return [
      [reads, await settled(opened.close())],
      await names(await fsp.opendir(dir, { bufferSize: 1 })),
      await names(await fsp.opendir(dir, { recursive: true })),
      await names(await promisify(saved.opendir)(dir)),
      await names(fs.opendirSync(dir)),
    ];
  },
  async streams(dir) {
    const from = fs.createReadStream(`${dir}/a.txt`, { highWaterMark: 2, start: 1 });
    const to = fs.createWriteStream(`${dir}/copy`, { flush: true });
    await pipeline(from, to);
    const missing = await once(fs.createReadStream(`${dir}/no`), 'error');
    return [await text(fs.createReadStream(`${dir}/copy`)), to.bytesWritten, missing];
  },
  async 'large files and signals'(dir) {
    const large = Buffer.alloc(1_200_000, 'abcdefg');
    await fsp.writeFile(`${dir}/large`, large);
    const controller = new AbortController();
    const aborted = call(fs.readFile, `${dir}/large`, { signal: controller.signal });
    controller.abort();
    return [
      large.equals(await promisify(fs.readFile)(`${dir}/large`)),
      large.equals(await fsp.readFile(`${dir}/large`)),
      fs.readFileSync(`${dir}/large`, 'utf8') === large.toString(),
      await aborted,
    ];
  },
  async 'a callback comes after ticks and promises'(dir) {
    const order: string[] = [];
    const done = call(fs.access, dir).then(() => order.push('callback'));
    for (let turn = 0; turn < 20; turn++) await new Promise((it) => process.nextTick(it));
    order.push('ticks');
    await done;
    return order;
  },
};

export function populate(dir: string): string {
  fs.mkdirSync(`${dir}/sub`);
  fs.writeFileSync(`${dir}/a.txt`, 'the first file');
  fs.writeFileSync(`${dir}/sub/b.txt`, 'the second');
  fs.symlinkSync('a.txt', `${dir}/link`);
  return dir;
}

/** Plain data, with every field of an error, and without the folder's own name. */
export function comparable(value: unknown, dir: string): unknown {
  const json = JSON.stringify(value, (_key, it: unknown) => {
    if (typeof it === 'bigint') return `${it}n`;
    if (it instanceof Error) return { ...(it as object), name: it.name, message: it.message };
    if (it instanceof fs.Dirent) return [it.name, it.parentPath, it.isFile(), it.isSymbolicLink()];
    return it === undefined ? 'undefined' : it;
  });
  return JSON.parse(json.replaceAll(dir, '@').replaceAll(/no\/t\w{6}/g, 'no/tXXXXXX'));
}
