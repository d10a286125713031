/**
 * Uses a driver from a new process. After a kernel faults, CUDA fails in that process until it
 * exits, so only another one can tell whether the card is sound. A new process
 * also sees the cards that a variable such as CUDA_VISIBLE_DEVICES hides from this one.
 */
import { spawn, spawnSync } from 'node:child_process';
import { realClearTimeout, realSetTimeout } from '../../support/real-time.ts';
import { locateAddon } from '../addon.ts';
import type { DeviceAddon, ProbeReply } from './native.ts';

type Question = 'inspectChipDriver' | 'describeChipDevice';

const ANSWER_LIMIT_MS = 60_000;
const PROBE_LIMIT_MS = 10_000;

/** It answers on descriptor 3, out of the way of what a library prints. */
const ANSWER_SCRIPT = `
const [addon, question, args] = process.argv.slice(1);
fs.writeSync(3, JSON.stringify(require(addon)[question](...JSON.parse(args))));
process.exit();`;

/** It kills itself when its parent goes, because a driver may hang in its exit handlers. */
const PROBE_SCRIPT = `
const [addon, path, device] = process.argv.slice(1);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
globalThis.thread = new (require(addon).ChipThread)(path, (reply) => process.send(reply));
thread.probe(Number(device));`;

/** The user's preloads and debugger are not for these scripts. */
function plain(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, NODE_OPTIONS: '' };
}

/** Calls the addon in a new process. Returns `undefined` if that fails in any way. */
export function askFreshProcess<Name extends Question>(
  question: Name,
  args: Parameters<DeviceAddon[Name]>,
  env: NodeJS.ProcessEnv = process.env,
): ReturnType<DeviceAddon[Name]> | undefined {
  const command = ['-e', ANSWER_SCRIPT, locateAddon(), question, JSON.stringify(args)];
  const { status, output } = spawnSync(process.execPath, command, {
    env: plain(env),
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
    encoding: 'utf8',
    timeout: ANSWER_LIMIT_MS,
    killSignal: 'SIGKILL',
  });
  return status === 0 ? (JSON.parse(output[3]!) as ReturnType<DeviceAddon[Name]>) : undefined;
}

/** Probes a device from a new process, and resolves once that process has gone. */
export function probeInFreshProcess(path: string, device: number): Promise<ProbeReply> {
  const child = spawn(process.execPath, ['-e', PROBE_SCRIPT, locateAddon(), path, String(device)], {
    env: plain(process.env),
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  const limit = realSetTimeout(() => child.kill('SIGKILL'), PROBE_LIMIT_MS);
  let reply: ProbeReply | undefined;
  child.on('message', (message: ProbeReply) => {
    reply = message;
    child.kill('SIGKILL');
  });
  return new Promise<string>((resolve) => {
    child.on('error', ({ message }) => resolve(message));
    child.on('close', (code, signal) => resolve(`it ended with ${signal ?? `status ${code}`}`));
  }).then((end) => {
    realClearTimeout(limit);
    return reply ?? { status: -1, text: `the process that tried the device is gone: ${end}` };
  });
}
