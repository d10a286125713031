import type {
  ChipChildCommand,
  ChipChildExit,
  ChipChildResult,
  ChipApi,
  ChipChild,
  ChipMailboxState,
} from 'stuntrig';
import { Queue } from './engine.ts';

export class ChildDied extends Error {
  override readonly name = 'ChildDied';

  constructor({ code, signal }: ChipChildExit) {
    super(`The child ended with ${signal ?? `code ${code}`}.`);
  }
}

/** The parent's side of the protocol with one child. */
export class Mailbox {
  readonly child: ChipChild;
  readonly #api: ChipApi;
  readonly #requests = new Queue();
  #exited: Promise<ChipChildExit> | undefined;

  constructor(api: ChipApi, child: ChipChild) {
    this.#api = api;
    this.child = child;
  }

  async ready(): Promise<void> {
    const state = await this.#waitFor('INIT_READY', 'INIT_FAILED');
    if (state === 'INIT_FAILED') throw await this.#api.loadError(this.child);
    await this.#api.storeState(this.child, 'IDLE');
  }

  send(command: ChipChildCommand): Promise<ChipChildResult> {
    const api = this.#api;
    const { child } = this;
    const isTask = command.op === 'run';
    return this.#requests.add(async () => {
      await api.storeCommand(child, command);
      await api.clearError(child);
      await api.storeState(child, isTask ? 'TASK_READY' : 'CONTROL_REQUEST');
      await this.#waitFor(isTask ? 'TASK_DONE' : 'CONTROL_DONE');
      const error = await api.loadError(child);
      const result = await api.loadResult(child);
      await api.storeState(child, 'IDLE');
      if (error) throw error;
      return result;
    });
  }

  /** It does not queue behind a request, so any of that request's stores can erase `SHUTDOWN`. */
  async terminate(): Promise<void> {
    await this.#api.storeShutdown(this.child);
    await this.#api.storeState(this.child, 'SHUTDOWN');
  }

  /** One wait serves every attempt to close, so that none is still pending at the release. */
  exited(): Promise<ChipChildExit> {
    return (this.#exited ??= this.#api.waitExit(this.child));
  }

  async release(): Promise<void> {
    await this.exited();
    await this.#api.releaseChild(this.child);
  }

  async #waitFor(...wanted: ChipMailboxState[]): Promise<ChipMailboxState> {
    let state = await this.#api.loadState(this.child);
    while (!wanted.includes(state)) {
      const seen = state;
      state = await this.#api.waitState(this.child, seen);
      // Only the child's exit ends that wait with no change.
      if (state === seen) throw new ChildDied(await this.exited());
    }
    return state;
  }
}
