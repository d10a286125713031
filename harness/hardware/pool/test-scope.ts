/** Which test the running code belongs to, also when tests overlap. */
import { AsyncLocalStorage } from 'node:async_hooks';

const storage = new AsyncLocalStorage<object>();
/** A context can outlast its test, as a runner's own does. */
const running = new WeakSet<object>();

/** From here on, the caller and all that it goes on to start belong to `test`. */
export function enterTest(test: object): void {
  running.add(test);
  storage.enterWith(test);
}

export function leaveTest(test: object): void {
  running.delete(test);
}

export function currentTest(): object | undefined {
  const test = storage.getStore();
  return test && running.has(test) ? test : undefined;
}
