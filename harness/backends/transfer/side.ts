/** Makes a side of the seam from any engine: the API, the controls and the landings. */
import {
  defineSide,
  type Lockstep,
  type Side,
  type SideContext,
  type SideEvent,
} from '../../backend.ts';
import type { TransferApi, TransferControls } from './api.ts';
import { apiOver } from './calls.ts';
import { controlsOver } from './controls.ts';
import type { TransferEngine } from './engine.ts';
import { Inspector } from './inspector.ts';
import type { TransferInternals } from './internals.ts';
import type { MemoryWatch } from './memory-watch.ts';
import { unwrapper } from './unwrap.ts';
import { type ClaimDevice, VramPool } from './vram.ts';

export type TransferSide = Side<TransferApi, TransferControls, TransferInternals>;

interface Differences {
  readonly description: string;
  readonly memory: MemoryWatch;
  readonly claimDevice: ClaimDevice;
  /** Throws if this side cannot keep a transfer from landing. */
  readonly checkHold?: () => void;
  /** The events that follow the landings. */
  readonly otherEvents?: () => readonly SideEvent[];
  readonly lockstep?: () => Lockstep;
}

export function sideOver(
  engine: TransferEngine,
  context: SideContext,
  {
    description,
    memory,
    claimDevice,
    checkHold = () => {},
    otherEvents = () => [],
    lockstep,
  }: Differences,
): TransferSide {
  const vram = new VramPool(engine, claimDevice);
  const traffic = { mayLand: false };
  const inspector = new Inspector(engine, memory, vram, context);
  const shared = { engine, unwrap: unwrapper(context), vram, inspector, traffic };
  const landing = (req: number): SideEvent => ({
    actor: context.nameOf(req, 'req'),
    label: 'the transfer lands',
    // No caller waits on an event. If it goes wrong, the request's status says so.
    fire: () => void engine.land(req),
  });
  return defineSide({
    api: apiOver(shared),
    controls: controlsOver(shared, context, checkHold),
    internals: inspector,
    events() {
      if (!traffic.mayLand) return otherEvents();
      const ready = engine.inFlight(false);
      traffic.mayLand = ready.length > 0;
      return [...ready.map(landing), ...otherEvents()];
    },
    close() {
      inspector.close();
      vram.close();
      engine.close();
    },
    description,
    lockstep,
  });
}
