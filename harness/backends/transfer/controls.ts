/** The test's controls, on any engine. */
import { type SideContext, UsageError } from '../../backend.ts';
import type { TransferControls, XferReq } from './api.ts';
import { isSize } from './arguments.ts';
import type { Shared } from './calls.ts';
import { Status } from './codes.ts';

export function controlsOver(
  { engine, unwrap, vram, inspector, traffic }: Shared,
  context: SideContext,
  checkHold: () => void,
): TransferControls {
  function apply(control: string, handle: number, needs: string, status: number): void {
    if (status === Status.badHandle) {
      const name = context.nameOf(handle, needs === 'a live agent' ? 'agent' : 'req');
      throw new UsageError(`${control} needs ${needs}, and was given ${name}.`);
    }
    unwrap(control, status);
    context.wake();
  }
  function end(control: 'killAgent' | 'restartAgent', agent: number): void {
    apply(control, agent, 'a live agent', engine[control](agent));
    inspector.died(agent);
  }
  return {
    allocVram: (sizeBytes, options) => vram.allocate(sizeBytes, options),
    inFlight: () => [...engine.inFlight(true)] as XferReq[],
    holdTransfers() {
      checkHold();
      engine.holdAll();
      context.wake();
    },
    resumeTransfers() {
      engine.resume();
      traffic.mayLand = true;
      context.wake();
    },
    holdTransfer(req) {
      checkHold();
      apply('holdTransfer', req, 'a live request', engine.hold(req));
    },
    landTransfer: (req) => apply('landTransfer', req, 'a request in flight', engine.land(req)),
    failTransfer(req, { afterBytes } = {}) {
      if (afterBytes !== undefined && !isSize(afterBytes)) {
        throw new UsageError('failTransfer: afterBytes must be a whole number, 0 or more.');
      }
      const status =
        engine.fail?.(req, afterBytes ?? -1) ??
        context.fakeOnly('real NIXL cannot be made to fail part-way through a transfer');
      apply('failTransfer', req, 'a request in flight', status);
    },
    loseNotif: (req) => apply('loseNotif', req, 'a live request', engine.loseNotif(req)),
    stickStatus: (req) => apply('stickStatus', req, 'a live request', engine.stickStatus(req)),
    killAgent: (agent) => end('killAgent', agent),
    restartAgent: (agent) => end('restartAgent', agent),
  };
}
