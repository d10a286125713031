import type { World } from '../core/world.ts';
import { siteText } from '../report/text.ts';
import type { Registration } from './ambient/finalizers.ts';
import type { Board } from './board.ts';

/** Puts a dropped object's finalizer on the board. `wait` gets any real collection that it needs. */
export function offerFinalizer(
  registration: Registration,
  board: Board,
  world: World,
  wait: (collecting: Promise<void>) => void,
): void {
  const { site } = world.origin();
  const finalize = (): void => {
    const what = `finalizes the object dropped at ${siteText(site)}`;
    world.trace?.add({ site, actor: 'finalizer' }, what);
    const collecting = world.runAs('finalizer', () => registration.finalize());
    if (!collecting) return;
    // V8 calls back from a task of its own, which no async context reaches.
    world.unattributed = 'finalizer';
    wait(collecting.finally(() => (world.unattributed = undefined)));
  };
  const offer = board.make('finalizer', '', finalize, board.current.task.child(true));
  registration.onWithdraw(() => board.remove(offer));
  board.add(offer);
}
