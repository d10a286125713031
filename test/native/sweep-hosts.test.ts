/**
 * The sandbox on hosts that restrict it. Each host is imitated in user, mount and PID namespaces of
 * the test's own, so no setting or mount of the machine changes.
 */
import { execFileSync, spawnSync } from 'node:child_process';
import { constants } from 'node:os';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { encodeConfig } from '../../harness/tools/sweep/run-config.ts';
import { locateSupervisor } from '../../harness/tools/sweep/supervisor.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir } from '../support/scratch.ts';
import { bash, STUNTRIG, test, worker } from './sweep-support.ts';

const WITHOUT_SYS_ADMIN = 'setpriv --bounding-set -sys_admin';
const NVIDIA = 'mount -t tmpfs tmpfs /proc/driver && touch /proc/driver/params';
const DOCKER = `mount --bind /dev/null /proc/version && mount -t tmpfs -o ro tmpfs /proc/fs &&
  mount --bind -o ro /proc/sys /proc/sys`;

/** Runs a shell script as the root of such a host, with `command` as its "$@". */
function onHost(script: string, command: string[], input: Uint8Array | string = '') {
  const host = ['--user', '--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child'];
  const options = { input, encoding: 'utf8' } as const;
  return spawnSync('unshare', [...host, 'sh', '-c', `${script}\nexit`, 'sh', ...command], options);
}

function sweepOn(script: string, program = 'echo ran') {
  const plan = encodeConfig({ scenario: worker(), command: bash(program), readable: [] });
  return onHost(script, [locateSupervisor()], plan);
}

function outputOn(script: string, program?: string): string {
  const { stdout, stderr } = sweepOn(script, program);
  expect(stderr).toBe('');
  return JSON.parse(stdout).output.trim();
}

function refusalOn(script: string): string {
  const { status, stdout, stderr } = sweepOn(script);
  expect({ status, stdout }, stderr).toEqual({ status: 3, stdout: '' });
  return stderr;
}

function doctorOn(script: string) {
  const doctor = ['env', 'STUNTRIG_MODE=hardware', ...STUNTRIG, 'doctor', 'processes'];
  const { status, stdout } = onHost(script, doctor);
  return { status, stdout: stdout.replaceAll(/\s+/g, ' ') };
}

function compiled(skip: (note: string) => void, name: string, ...flags: string[]): string {
  needs(skip, 'compiler');
  const output = join(scratchDir(), name);
  execFileSync('cc', [...flags, '-o', output, join(import.meta.dirname, 'fixtures', `${name}.c`)]);
  return `'${output}'`;
}

function strace(): void {
  if (spawnSync('strace', ['-V']).status === 0) return;
  throw new Error('strace is not on the PATH. Run `apt-get install strace`.');
}

describe('with mounts over parts of /proc', () => {
  test('a caller with CAP_SYS_ADMIN gets a sandbox, in which they still cover those parts', () => {
    const program = `ls /proc/driver /proc/fs; touch /proc/driver/new; grep -c . /proc/version
      ps -eo comm= | head -3`;
    expect(outputOn(`${NVIDIA} && ${DOCKER} && "$@"`, program)).toMatch(
      /^\/proc\/driver:\nparams\n\n\/proc\/fs:\n.*Read-only file system\n.*Permission denied\ninit\nfiller\nworker$/,
    );
  });

  test("the caller's own mounts stay as they were, though they are shared", () => {
    const script = `${NVIDIA} && mount --make-rshared / && before=$(cat /proc/self/mountinfo) &&
      "$@" && [ "$before" = "$(cat /proc/self/mountinfo)" ] || echo changed >&2`;
    expect(outputOn(script)).toBe('ran');
  });

  test("a mount over a process's folder does not land on a process of the sandbox", () => {
    expect(outputOn('mount -t tmpfs tmpfs /proc/1 && "$@"', 'cat /proc/1/comm')).toBe('init');
  });

  test('the processes backend starts too', () => {
    expect(doctorOn(`${NVIDIA} && "$@"`)).toMatchObject({ status: 0 });
  });

  test("without that capability, NVIDIA's mount is named, with no advice that leaves it there", () => {
    const refusal = refusalOn(`${NVIDIA} && ${WITHOUT_SYS_ADMIN} "$@"`);
    expect(refusal).toMatch(/mounted over \/proc\/driver, .*--cap-add SYS_ADMIN/);
    expect(refusal).not.toContain('systempaths');
  });

  test("without that capability, Docker's are named", () => {
    expect(refusalOn(`${DOCKER} && ${WITHOUT_SYS_ADMIN} "$@"`)).toMatch(
      /mounted over \/proc\/fs, \/proc\/sys, \/proc\/version, .*systempaths=unconfined/,
    );
  });

  test('a mount from an outer user namespace cannot be passed', () => {
    expect(refusalOn(`${NVIDIA} && unshare -Urm "$@"`)).toContain('outside this user namespace');
  });
});

describe('under a seccomp filter', () => {
  test.for([
    ['unshare', 'eperm'],
    ['unshare', 'kill'],
    ['mount', 'eperm'],
    ['umount2', 'eperm'],
    ['mount_setattr', 'enosys'],
    ['clone3', 'enosys'],
    ['close_range', 'eperm'],
    ['pidfd_open', 'enosys'],
    ['pidfd_send_signal', 'eperm'],
    ['ptrace', 'eperm'],
    ['seccomp', 'eperm'],
    ['process_vm_readv', 'eperm'],
    ['process_vm_writev', 'kill'],
  ])('a refusal of %s (%s) is named', ([call, verdict], { skip }) => {
    expect(refusalOn(`${compiled(skip, 'sweep-filter')} ${call} ${verdict} "$@"`)).toMatch(
      new RegExp(`system call ${call}\\. A seccomp filter refuses it.*seccomp=unconfined`),
    );
  });

  test('the processes backend names it too', ({ skip }) => {
    expect(doctorOn(`${compiled(skip, 'sweep-filter')} close_range eperm "$@"`)).toEqual({
      status: 1,
      stdout: expect.stringContaining('close_range. A seccomp filter refuses it'),
    });
  });

  test('a filter that refuses nothing needed is no obstacle, and takes no blame', ({ skip }) => {
    const filtered = `${compiled(skip, 'sweep-filter')} acct eperm`;
    expect(outputOn(`${filtered} "$@"`)).toBe('ran');
    expect(refusalOn(`${DOCKER} && ${filtered} ${WITHOUT_SYS_ADMIN} "$@"`)).not.toMatch(/seccomp/);
  });

  test('a call that an old kernel lacks is put down to its version', ({ skip }) => {
    const old = `setarch --uname-2.6 ${compiled(skip, 'sweep-filter')} mount_setattr enosys`;
    expect(refusalOn(`${old} "$@"`)).toContain('needs Linux 5.12 or later, and this is 2.6.');
  });
});

test.for(['user', 'pid', 'mnt', 'net', 'ipc'])(
  'a limit of no %s namespaces is named, and the value in the remedy lifts it',
  (kind) => {
    const limit = `max_${kind}_namespaces`;
    const setTo = (value: string) => `echo ${value} >/proc/sys/user/${limit}`;
    const [, name, value] = /sysctl -w user\.(\w+)=(\d+)/.exec(refusalOn(`${setTo('0')} && "$@"`))!;
    expect(name).toBe(limit);
    expect(outputOn(`${setTo('0')} && ${setTo(value!)} && "$@"`)).toBe('ran');
  },
);

test('root without CAP_SETFCAP is told to add it, and needs no other capability', () => {
  expect(refusalOn('setpriv --bounding-set -all "$@"')).toContain('--cap-add SETFCAP');
  expect(outputOn('setpriv --bounding-set -all,+setfcap "$@"')).toBe('ran');
});

test('a user namespace that maps no user is named', () => {
  expect(refusalOn('unshare --user "$@"')).toContain('add --map-root-user');
  expect(outputOn('unshare --user --map-root-user "$@"')).toBe('ran');
});

test('a chroot is named, and pivot_root works instead', () => {
  const dir = scratchDir();
  const copied = `mount --rbind / '${dir}' && cd '${dir}'`;
  expect(refusalOn(`${copied} && chroot . "$@"`)).toContain('in a chroot');
  expect(outputOn(`${copied} && pivot_root . mnt && "$@"`)).toBe('ran');
});

test.for([
  ['missing', 'mount -t tmpfs tmpfs /proc'],
  ['read-only', 'mount -o remount,bind,ro /proc'],
])('a /proc that is %s is named, and the remedy mends it', ([state, spoil], { skip }) => {
  const isSanitized = process.env['ASAN_OPTIONS'] !== undefined;
  skip(isSanitized && state === 'missing', 'AddressSanitizer needs /proc to find the stack.');
  const refusal = refusalOn(`${spoil} && "$@"`);
  expect(refusal).toContain(`/proc is ${state}`);
  expect(outputOn(`${spoil} && ${/`(.*)`/.exec(refusal)![1]} && "$@"`)).toBe('ran');
});

test.runIf(process.getuid?.() === 0).for(['noatime', 'strictatime', 'nodiratime'])(
  'a /proc that is mounted with %s is no obstacle',
  (option, { skip }) => {
    // Only the machine's root may choose this option, here in a private mount namespace.
    skip(spawnSync('unshare', ['--mount', 'true']).status !== 0, 'It needs CAP_SYS_ADMIN.');
    const script = `mount -o remount,bind,${option} /proc && exec "$@"`;
    const input = encodeConfig({ scenario: worker(), command: ['true'], readable: [] });
    const args = ['--mount', 'sh', '-c', script, 'sh', locateSupervisor()];
    expect(spawnSync('unshare', args, { input, encoding: 'utf8' })).toMatchObject({
      status: 0,
      stderr: '',
    });
  },
);

describe("where the kernel's policy refuses, as imitated by a library and a file", () => {
  test.for([
    ['unprivileged_userns_clone', 0, 'EPERM', 1],
    ['apparmor_restrict_unprivileged_userns', 1, 'EACCES', 0],
  ] as const)('kernel.%s=%i is blamed only where it applies', (row, { skip }) => {
    const [setting, value, error, remedy] = row;
    const library = compiled(skip, 'sweep-denial', '-shared', '-fPIC');
    const host = `mount -t tmpfs tmpfs /proc/sys/kernel && echo ${value} >/proc/sys/kernel/${setting}`;
    const denied = `env LD_PRELOAD=${library} ERRNO=${constants.errno[error]} "$@"`;
    expect(refusalOn(`${host} && ${WITHOUT_SYS_ADMIN} ${denied}`)).toContain(
      `sysctl -w kernel.${setting}=${remedy}`,
    );
    expect(refusalOn(`${host} && ${denied}`)).not.toContain(setting);
  });
});

test('a sweep that is being traced already says so', ({ skip }) => {
  needs(skip, strace);
  expect(refusalOn('strace -f -o /dev/null "$@"')).toContain('`strace -f` is probably following');
});
