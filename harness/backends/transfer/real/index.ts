/** The real side: NVIDIA's NIXL, through the adapter in native/transfer. */
import {
  loadAddon,
  messageOf,
  openDeviceDriver,
  type SideContext,
  UsageError,
} from '../../../backend.ts';
import { Status } from '../codes.ts';
import type { Params, TransferEngine } from '../engine.ts';
import { MemoryWatch } from '../memory-watch.ts';
import { sideOver, type TransferSide } from '../side.ts';
import { checkNixlVersion, locateNixl } from './library.ts';
import { expandStridedLists } from './strided.ts';
import { configureUcx, type UcxConfig } from './ucx.ts';

interface NixlEngine extends TransferEngine {
  beginLockstep(): void;
  endLockstep(): void;
}

interface OpenedNixl {
  readonly engine: NixlEngine;
  readonly library: string;
  readonly ucx: UcxConfig;
}

function cannotStart({ userSettings }: UcxConfig, status: number): UsageError {
  const logs = 'NIXL_LOG_LEVEL=DEBUG and UCX_LOG_LEVEL=info show why.';
  return new UsageError(
    userSettings.length > 0
      ? `UCX does not start with your ${userSettings.join(' ')} (NIXL gives status ${status}). ` +
          `Correct or unset that: with no UCX variable, the kit uses TCP on loopback. ${logs}`
      : `UCX does not start on loopback TCP (NIXL gives status ${status}). Check that the ` +
          `interface lo is up, and that no ucx.conf rules TCP out. ${logs}`,
  );
}

/** NIXL has one status for any backend that fails. If UCX has never started, that is the cause. */
function explainStartFailure(engine: TransferEngine, ucx: UcxConfig): void {
  const createBackend = engine.createBackend.bind(engine);
  let started = false;
  Object.defineProperty(engine, 'createBackend', {
    value(agent: number, plugin: string, params: Params = {}): number {
      const status = createBackend(agent, plugin, params);
      // The caller's own parameters may be the cause.
      if (plugin !== 'UCX' || started || (status < 0 && Object.keys(params).length > 0))
        return status;
      if (status < 0 && status > Status.badHandle) throw cannotStart(ucx, status);
      started = status === Status.success;
      return status;
    },
  });
}

/** `setting` is `STUNTRIG_NIXL`. Throws, with the remedy, if the library or the addon is missing. */
export function openRealEngine(setting: string | undefined): OpenedNixl {
  const library = locateNixl(setting);
  checkNixlVersion(library);
  const NativeEngine = loadAddon()['TransferEngine'] as new (
    library: string,
    ucx: UcxConfig,
  ) => NixlEngine;
  const ucx = configureUcx();
  try {
    const engine = new NativeEngine(library, ucx);
    explainStartFailure(engine, ucx);
    expandStridedLists(engine);
    return { engine, library, ucx };
  } catch (cause) {
    throw new UsageError(
      `NIXL does not load: ${messageOf(cause)}\nSet STUNTRIG_NIXL to a working ` +
        'libnixl_capi.so, or unset it and run `npx stuntrig setup --force`.',
      { cause },
    );
  }
}

/** Opening the library does not yet start UCX. A backend does. Gives the library's path. */
export function startUcx(setting: string | undefined): string {
  const { engine, library, ucx } = openRealEngine(setting);
  try {
    const status = engine.createBackend(engine.createAgent('check'), 'UCX');
    if (status < 0) throw cannotStart(ucx, status);
    return library;
  } finally {
    engine.close();
  }
}

async function claimDevice(context: SideContext, wanted: number | undefined): Promise<number> {
  if (context.settings.driver !== 'cuda') {
    context.fakeOnly('real VRAM needs an NVIDIA GPU, and STUNTRIG_DRIVER=cuda');
  }
  const driver = await openDeviceDriver(context.settings);
  if (driver.isSpent) {
    throw new UsageError(
      'allocVram: a kernel of an earlier test faulted, so CUDA no longer works in this process. ' +
        'Move that test to a file of its own.',
    );
  }
  const devices = await context.devices(driver);
  if (wanted === undefined || devices.includes(wanted)) return wanted ?? devices[0]!;
  throw new UsageError(`allocVram: this test has device ${devices.join(', ')}, not ${wanted}.`);
}

export function openReal(context: SideContext): TransferSide {
  const { engine, library, ucx } = openRealEngine(context.settings.nixl);
  const route =
    ucx.userSettings.length > 0 ? `with ${ucx.userSettings.join(' ')}` : 'and loopback TCP';
  return sideOver(engine, context, {
    description: `transfer: NIXL over UCX ${route}, from ${library}`,
    memory: new MemoryWatch(),
    checkHold() {
      if (ucx.beyondTcp.length === 0) return;
      context.fakeOnly(
        `real NIXL holds a transfer only over TCP, and ${ucx.beyondTcp.join(' ')} allows other transports`,
      );
    },
    claimDevice: (wanted) => claimDevice(context, wanted),
    lockstep() {
      engine.beginLockstep();
      // Landings are listed as events, and a notification arrives by itself.
      return { take() {}, end: () => engine.endLockstep() };
    },
  });
}
