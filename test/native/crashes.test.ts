import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startRun } from '../hardware/runs.ts';
import { compile, test } from '../hardware/support.ts';
import { needs } from '../support/prerequisites.ts';
import { slowTier } from '../support/tiers.ts';

const UNSHARE = ['--user', '--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child'];

function namespaces(): void {
  if (spawnSync('unshare', [...UNSHARE, 'true']).status === 0) return;
  throw new Error('This needs a private PID namespace, and `unshare` cannot make one here.');
}

/** As pid 1: runs Vitest, then lists what outlived it while the namespace still stands. */
const CENSUS = `
mount -t tmpfs tmpfs /dev/shm || exit
"$@"
echo "status: $?"
for try in $(seq 100); do
  left=
  for process in /proc/[0-9]*; do
    read -r pid name state _ < "$process/stat" || continue
    [ "$pid" = 1 ] || [ "$state" = Z ] || left="$left$name"
  done 2>/dev/null
  [ -z "$left" ] && break
  sleep 0.1
done
echo "processes: [$left] segments: [$(ls /dev/shm)]"
for lock in "$STUNTRIG_LOCK_DIR"/*.lock; do flock -n "$lock" echo "free: \${lock##*/}"; done
`;

test(
  'a library that segfaults and one that hangs are reported, and leave nothing',
  { timeout: 120_000 },
  async ({ dir, skip }) => {
    slowTier(skip);
    needs(skip, 'compiler', namespaces);
    const env = {
      UNRULY: compile('unruly.c', join(dir, 'unruly.node')),
      STUNTRIG_HANG_TIMEOUT: '5s',
      STUNTRIG_REPORT_DIR: join(dir, 'reports'),
    };
    const wrapper = ['unshare', ...UNSHARE, 'sh', '-c', CENSUS, 'census'];
    const run = startRun(['unruly', '--maxWorkers=1', '--reporter=verbose'], env, wrapper);
    await run.status;

    const reports = [
      ['crash: the test process died', 'segfault'],
      ['hang: the test process made no progress for 5 s, and was killed', 'hang'],
    ].map(
      ([headline, op]) =>
        `stuntrig: ${headline}\n\n` +
        `  test              unruly-${op}.run.ts > the test with a ${op}\n` +
        `  last native call  unruly.${op}('$(boom)'), which had not returned\n`,
    );
    for (const report of reports) expect(run.output).toContain(report);
    expect(run.output.match(/^stuntrig: (crash|hang)/gm)).toHaveLength(2);
    const kept = fs.readdirSync(env.STUNTRIG_REPORT_DIR);
    const texts = kept.map((name) => fs.readFileSync(join(env.STUNTRIG_REPORT_DIR, name), 'utf8'));
    expect(texts.toSorted()).toEqual(reports);

    // A detached child got to finish its own cleanup.
    expect(['segfault', 'hang'].filter((op) => fs.existsSync(`${env.UNRULY}.${op}`))).toHaveLength(
      2,
    );
    expect(run.output).toContain('✓ unruly-bystander.run.ts > another file');
    expect(run.output).toContain(
      'status: 1\nprocesses: [] segments: []\nfree: device-0.lock\nfree: device-1.lock\n',
    );
  },
);
