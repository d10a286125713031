/** Runs workers in a new process, for when a faulted kernel has left the driver unusable in this one. */
import { type ChildProcess, spawn } from 'node:child_process';
import { locateAddon } from '../../../backend.ts';
import { Status } from '../codes.ts';
import { NO_BYTES } from '../engine.ts';
import type { ReplyListener, StartThread } from './native.ts';

/** It kills itself when its parent goes, because a driver may hang in its exit handlers. */
const THREADS_SCRIPT = `
const { ChipThread } = require(process.argv[1]);
const threads = [];
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', ({ id, path, request }) => {
  threads[id] ??= new ChipThread(path, (...reply) => process.send({ id, reply }));
  threads[id].submit(...request);
});`;

export class FreshWorkers {
  readonly #child: ChildProcess;
  readonly #threads: { onReply: ReplyListener; repliesDue: number }[] = [];
  readonly #ended: Promise<void>;
  #end: string | undefined;

  constructor() {
    const child = spawn(process.execPath, ['-e', THREADS_SCRIPT, locateAddon()], {
      // The user's preloads and debugger are not for this script.
      env: { ...process.env, NODE_OPTIONS: '' },
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      serialization: 'advanced',
    });
    child.on('message', ({ id, reply }: { id: number; reply: Parameters<ReplyListener> }) => {
      const [{ data, ...rest }, poisoned, holdsRun] = reply;
      this.#threads[id]!.repliesDue--;
      // What comes over the channel is a view of a larger buffer.
      this.#threads[id]!.onReply({ ...rest, data: new Uint8Array(data) }, poisoned, holdsRun);
    });
    this.#ended = new Promise<string>((resolve) => {
      child.on('error', ({ message }) => resolve(message));
      child.on('close', (code, signal) => resolve(`it ended with ${signal ?? `status ${code}`}`));
    }).then((end) => {
      this.#end = end;
      this.#failRepliesDue();
    });
    this.#child = child;
  }

  readonly startThread: StartThread = (path, onReply) => {
    const thread = { onReply, repliesDue: 0 };
    const id = this.#threads.push(thread) - 1;
    return {
      submit: (...request) => {
        thread.repliesDue++;
        if (this.#end !== undefined) queueMicrotask(() => this.#failRepliesDue());
        // A failure to send is followed by the process's end, which fails the request.
        else this.#child.send({ id, path, request }, () => {});
      },
      close: () => {},
    };
  };

  /** Resolves once the process has gone, and the card has its memory back. */
  close(): Promise<void> {
    this.#child.kill('SIGKILL');
    return this.#ended;
  }

  #failRepliesDue(): void {
    const text = `the workers' process is gone: ${this.#end}`;
    const reply = { status: Status.device, value: 0, data: NO_BYTES, text };
    for (const thread of this.#threads) {
      for (; thread.repliesDue > 0; thread.repliesDue--) thread.onReply(reply, true, false);
    }
  }
}
