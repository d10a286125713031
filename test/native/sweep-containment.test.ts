/** Nothing gets out. Each probe is harmless, and is aimed at something that its test set up. */
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { runSandboxed } from 'stuntrig';
import { encodeConfig } from '../../harness/tools/sweep/run-config.ts';
import { locateSupervisor } from '../../harness/tools/sweep/supervisor.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';
import { bash, outputOf, python, STUNTRIG, test, worker } from './sweep-support.ts';

const FIXTURES = join(import.meta.dirname, 'fixtures');

function sweepCommand(program: string[]) {
  const dir = scratchDir();
  writeFiles(dir, { 'scenario.json': JSON.stringify(worker()) });
  return [...STUNTRIG, 'sweep', '--scenario', join(dir, 'scenario.json'), '--', ...program];
}

/** Runs it beside a witness, in a PID namespace and a session that util-linux makes. */
function witnessed(command: string[]) {
  const outer = ['--user', '--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child'];
  // A shell stays as pid 1, which a signal to -1 would pass over.
  const init = ['setsid', '--wait', 'sh', '-c', '"$@"; exit', 'sh'];
  const witness = [process.execPath, join(FIXTURES, 'sweep-witness.mjs')];
  const printed = execFileSync('unshare', [...outer, ...init, ...witness, ...command]);
  return JSON.parse(printed.toString());
}

function broadcast(pid: number) {
  const machine = fs.readlinkSync('/proc/self/ns/pid');
  return bash(`own=$(readlink /proc/self/ns/pid) && [ "$own" != '${machine}' ] || exit 99
    kill -WINCH -- ${pid} && sleep 0.01`);
}

describe('signals', () => {
  test.for([-1, 0])('SIGWINCH to pid %i reaches the witness without the sandbox', (pid) => {
    expect(witnessed(broadcast(pid))).toMatchObject({ count: 1, status: 0 });
  });

  test.for([-1, 0])('SIGWINCH to pid %i never reaches it from the sandbox', (pid) => {
    const { count, stdout } = witnessed(sweepCommand(broadcast(pid)));
    expect(stdout).toContain('the program exited with 0');
    expect(count).toBe(0);
  });

  test('the program sees only the sandbox, and nothing of the scenario in pid 1', async () => {
    expect((await outputOf(['ps', '-eo', 'args='])).split('\n')).toEqual([
      'init',
      '/usr/sbin/filler',
      'worker',
      '/usr/sbin/filler',
      'ps -eo args=',
    ]);
  });
});

describe('the supervisor refuses to start the program', () => {
  test.for([
    ['setsid', 'it shares a session with processes outside'],
    ['ipc', "it shares its caller's ipc namespace"],
    ['read-only', '/proc can be written'],
  ])('if the step %s silently did nothing', ([step, reason], { skip }) => {
    needs(skip, 'compiler');
    const library = join(scratchDir(), 'sabotage.so');
    const source = join(FIXTURES, 'sweep-sabotage.c');
    execFileSync('cc', ['-shared', '-fPIC', '-o', library, source, '-ldl']);
    const sabotage = ['env', `LD_PRELOAD=${library}`, `SKIP=${step}`];
    expect(witnessed([...sabotage, ...sweepCommand(broadcast(0))])).toEqual({
      count: 0,
      status: 3,
      stdout: '',
      stderr: expect.stringContaining(`so nothing was run: ${reason}`),
    });
  });

  test('where namespaces are blocked, with the remedy', () => {
    // That limit belongs to the outer user namespace, and not to the machine.
    const blocked = ['sh', '-c', 'echo 0 >/proc/sys/user/max_user_namespaces && "$@"', 'sh'];
    const { status, stderr } = witnessed([...blocked, ...sweepCommand(['true'])]);
    expect(stderr).toContain('sysctl -w user.max_user_namespaces=');
    expect(status).toBe(3);
  });
});

describe('files', () => {
  test("the program reads the caller's folder, though it is in /tmp, and cannot change it", async () => {
    const cwd = scratchDir();
    writeFiles(cwd, { kept: 'before' });
    const command = bash('cat kept; echo after >kept; rm kept; touch new; chmod 0 kept');
    const { output } = await runSandboxed({ scenario: worker(), command, cwd });
    expect(output).toMatch(/^before(.*Read-only file system\n){4}$/);
    expect(fs.readdirSync(cwd)).toEqual(['kept']);
    expect(fs.readFileSync(join(cwd, 'kept'), 'utf8')).toBe('before');
  });

  test('a script elsewhere in /tmp is found, with its neighbours', async () => {
    const dir = scratchDir();
    writeFiles(dir, { 'my bin/main.sh': '. "${0%/*}/../lib.sh"', 'lib.sh': 'echo found' });
    expect(await outputOf(['bash', join(dir, 'my bin/main.sh')])).toBe('found');
  });

  test('only the private folders can be written, and they vanish', async () => {
    const name = `stuntrig-test-${process.pid}`;
    const script = `for dir in /tmp /var/tmp /dev/shm; do touch $dir/${name}; done
      find / /proc/sys/kernel /sys . -maxdepth 1 -writable ! -type l | sort -u`;
    expect(await outputOf(bash(script))).toBe('/dev\n/tmp');
    for (const dir of ['/tmp', '/var/tmp', '/dev/shm']) {
      expect(fs.existsSync(join(dir, name))).toBe(false);
    }
  });

  test('the program has no capability, and no descriptor but its own three', async () => {
    const script = 'grep -E "Cap(Prm|Eff)" /proc/self/status; ls /proc/$$/fd; :';
    expect(await outputOf(bash(script))).toMatch(/^CapPrm:\t0+\nCapEff:\t0+\n0\n1\n2$/);
  });

  test('it cannot get capabilities back in a namespace of its own', async () => {
    expect(await outputOf(['unshare', '--user', 'true'])).toContain('unshare failed');
  });

  test('a FIFO outside cannot be opened, and one inside can', async () => {
    const fifo = join(scratchDir(), 'fifo');
    execFileSync('mkfifo', [fifo]);
    const script = `: <>${fifo}; mkfifo /tmp/own; : <>/tmp/own && cat <(echo own) >/dev/stdout`;
    expect(await outputOf(bash(script))).toMatch(/fifo: Permission denied\nown$/);
  });
});

describe('the network', () => {
  async function listen(address: net.ListenOptions) {
    const server = net.createServer((socket) => socket.end('outside')).listen(address);
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    return server.address() as net.AddressInfo;
  }
  const attempt = (code: string) =>
    outputOf(python(`from socket import *\ntry: ${code}\nexcept OSError as e: print(e.strerror)`));

  test("the machine's loopback is not the sandbox's", async () => {
    const { port } = await listen({ host: '127.0.0.1', port: 0 });
    expect(await attempt(`create_connection(('127.0.0.1', ${port}))`)).toBe('Connection refused');
  });

  test('a local socket outside cannot be reached, and one inside can', async () => {
    const path = join(scratchDir(), 'socket');
    await listen({ path });
    const serve = `s = socket(AF_UNIX); s.bind('/tmp/own'); s.listen()`;
    expect(await attempt(`socket(AF_UNIX).connect('${path}')`)).toBe('Permission denied');
    expect(await attempt('socket(AF_UNIX, SOCK_DGRAM)')).toBe('Permission denied');
    expect(await attempt(`${serve}; socket(AF_UNIX).connect('/tmp/own'); print('ok')`)).toBe('ok');
  });
});

test.runIf(process.getuid?.() === 0)('the sandbox needs no root', () => {
  const NOBODY = 65_534;
  const cwd = scratchDir();
  fs.chmodSync(cwd, 0o755);
  for (const name of ['stuntrig-sweep', 'stuntrig-decoy']) {
    fs.copyFileSync(join(dirname(locateSupervisor()), name), join(cwd, name));
  }
  const command = bash('id -u 2>/dev/null; kill {worker}');
  const point = 'kill({worker}, SIGTERM)';
  const input = encodeConfig({ scenario: worker(), command, readable: [], point });
  const options = { cwd, input, uid: NOBODY, gid: NOBODY, env: { PATH: '/usr/bin:/bin' } };
  const { stdout, stderr } = spawnSync('./stuntrig-sweep', { ...options, encoding: 'utf8' });
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toMatchObject({ reuse: 'done', output: `${NOBODY}\n` });
});
