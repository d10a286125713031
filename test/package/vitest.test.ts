/** Each way to install the kit, under each supported Vitest, as its user would see it. */
import fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir } from '../support/scratch.ts';
import { Consumer, MANIFEST, nodeOf, SLOW } from './consumer.ts';
import { slowTier } from '../support/tiers.ts';

const TSC = join(PACKAGE_DIR, 'node_modules', 'typescript', 'bin', 'tsc');
const VERDICTS = 'verdicts.test.ts';

/** Where the fixture has that marker, as a report prints it. */
function lineOf(marker: string): RegExp {
  const lines = fs
    .readFileSync(join(import.meta.dirname, 'fixtures', VERDICTS), 'utf8')
    .split('\n');
  return new RegExp(`${VERDICTS}:${lines.findIndex((it) => it.endsWith(`// ${marker}`)) + 1}\\b`);
}

/** Vitest 4 runs on every supported Node, so with no Node 20 at hand this one will do. */
function nodeFor(vitest: number): string {
  if (vitest === 5) return nodeOf(24);
  return process.env['STUNTRIG_TEST_NODE_20'] ?? process.execPath;
}

describe.for([
  ['the tarball', 4],
  ['the tarball', 5],
  ['a git URL', 4],
  ['a git URL', 5],
] as const)('from %s, under Vitest %i', SLOW, ([source, vitest]) => {
  const root = scratchDir(afterAll);
  let installing: Promise<Consumer> | undefined;
  let project: Consumer;

  async function install(): Promise<Consumer> {
    const made = new Consumer(root, nodeFor(vitest));
    const kit = source === 'the tarball' ? await made.tarball() : await made.gitUrl();
    const types = `@types/node@${vitest === 5 ? 24 : MANIFEST.devDependencies['@types/node']}`;
    await made.install(kit, `vitest@${vitest}`, types);
    return made;
  }

  beforeEach(async ({ skip }) => {
    needs(skip, 'posix', () => nodeFor(vitest));
    if (source === 'a git URL') {
      slowTier(skip);
      needs(skip, 'git');
    }
    project = await (installing ??= install());
    project.needsInstall(skip);
  }, SLOW.timeout);

  /** How each test of a run in the project ended, by title. */
  async function verdicts(filter: string): Promise<Record<string, any>> {
    const report = join(root, 'report.json');
    fs.rmSync(report, { force: true });
    const flags = ['--reporter=json', `--outputFile=${report}`, '--maxWorkers=1'];
    const { output } = await project.run(['npx', 'vitest', 'run', filter, ...flags]);
    if (!fs.existsSync(report)) throw new Error(output);
    const files = JSON.parse(fs.readFileSync(report, 'utf8')).testResults;
    expect(files.map((file) => file.message).join('')).toBe('');
    const tests = files.flatMap((file) => file.assertionResults);
    return Object.fromEntries(tests.map((it) => [it.title, it.failureMessages[0] ?? it.status]));
  }

  test('an example passes, mutants included, and leaves no copy behind', async ({ skip }) => {
    slowTier(skip);
    project.addExample('deferred-release');
    const before = fs.readdirSync(join(project.dir, 'deferred-release'));
    const results = await verdicts('deferred-release');
    expect(results).toHaveProperty(['all five mutants are caught']);
    expect(Object.entries(results).filter(([, verdict]) => verdict !== 'passed')).toEqual([]);
    expect(fs.readdirSync(join(project.dir, 'deferred-release'))).toEqual(before);
  });

  test("a failure names its kind and the user's line, and the rest is unharmed", async () => {
    const results = await verdicts(VERDICTS);
    const failure = (kind: string, marker: string) =>
      expect.stringMatching(new RegExp(`\\b${kind}: [^]*${lineOf(marker).source}`));
    expect(results).toEqual({
      'a leak': failure('leak', 'leaked'),
      'a fault that never fires': failure('unfired', 'armed'),
      'a hold that is never reached': failure('unfired', 'held'),
      'a swallowed double release': failure('double-release', 'again'),
      'a race': expect.stringMatching(
        /release-in-use: [^]*STUNTRIG_REPLAY=.*\nTrace: npx stuntrig view /,
      ),
      'a failed assertion beside a leak': expect.stringContaining('the first error'),
      "a leak in the user's own fixture": failure('leak', 'kept'),
      "the user's own fixture releases in time": 'passed',
      'a skip half-way': 'skipped',
      'a test for the other mode': 'skipped',
      'the next test starts clean': 'passed',
    });
    expect(results['a leak'].split(/\n +at /)[0]).not.toContain('node_modules');
  });

  test('node:test works beside it', async () => {
    const output = await project.succeed(['node', '--test', '--test-reporter=tap', 'node-test.js']);
    expect(output).toMatch(/# pass 4\n# fail 0\n/);
  });

  test.for(['tsconfig.json', 'tsconfig.node.json', 'tsconfig.vitest.json'])(
    'the types pass under %s',
    async (config) => {
      expect(await project.run(['node', TSC, '-p', config])).toMatchObject({
        status: 0,
        output: '',
      });
    },
  );
});
