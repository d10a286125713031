/** One side of the seam, fake or real, when it is more than a bare binding. */
import type { Settings } from '../settings.ts';
import type { DeviceDriver } from './devices.ts';
import type { ModuleRegistry, ModulesOptions } from './modules.ts';
import type { StandIn } from './stand-in.ts';

/** Something that may happen next inside a fake with no call: a transfer lands, a child steps. */
export interface SideEvent {
  /** Who acts, such as `req#1`. An actor offers one event at a time, in the same order each run. */
  readonly actor: string;
  /** What happens, as the report should print it. */
  readonly label: string;
  /** As on an operation: the parts of the backend that it touches, and whether it only reads. */
  readonly touches?: string | readonly string[];
  readonly readOnly?: boolean;
  /** The word of its actor's mailbox that it loads or stores, which the trace viewer marks. */
  readonly word?: string | undefined;
  /** It runs the user's code. So it gets a turn of the event loop, and never lands inside a call. */
  readonly callsBack?: boolean;
  fire(): void;
}

/** What a rig tells the side that it is making. */
export interface SideContext {
  readonly settings: Settings;
  /** Whether the rig is strict. */
  readonly strict: boolean;
  /** Whether the rig is that of one run of a search, or of its confirmation. */
  readonly explores: boolean;
  /** Whether the rig has begun to close. Its cleanups then run, and the seam takes no more calls. */
  isClosing(): boolean;
  /** Adds a line to the report's schedule, for something that no call or event shows. */
  note(actor: string, text: string): void;
  /**
   * A recorded choice among so many ways to behave. A search tries each; a plain test gets 0. Given
   * the ways in words, the report shows any but the first, after the label.
   */
  choose(label: string, ways: number | readonly string[]): number;
  /** A handle's name in reports, such as `ctx#1`. Integer handles need their kind. */
  nameOf(handle: unknown, kind?: string): string;
  /** Says that the handle has ended by itself, so that it needs no release. */
  end(handle: unknown, kind?: string): void;
  /** Says that `events` has changed for a reason other than a call, such as a control. */
  wake(): void;
  /** Says that the code has read the side's state with no call, as through a getter, for `dpor`. */
  noteRead(): void;
  /** Says that the side calls or counts the user's listeners outside a `callsBack` event, for `dpor`. */
  noteListeners(): void;
  /** Calls `listener` once the test has dropped `target` and collected. It does not hold `target`. */
  onCollected(target: object, listener: () => void): void;
  /** Says that something must happen, or the test fails as `unfired`. Call the result when it has. */
  expect(complaint: string): () => void;
  /** For a real side: work that goes on without a call, which `rig.idle()` should wait for. */
  outside(work: Promise<unknown>): void;
  /** A fresh set of modules, for code that the side runs in this process, as a worker's script. */
  modules(options?: ModulesOptions): ModuleRegistry;
  /** Makes a call of the operation through the seam, with `run` as the side's function for it. */
  call(op: string, receiver: unknown, args: unknown[], run: () => unknown): unknown;
  /** For a control that goes through the seam: the stand-in in front of this side, once it is open. */
  standIn<
    Api = object,
    Faults = Record<string, Record<string, unknown>>,
    Controls = object,
  >(): StandIn<Api, Faults, Controls>;
  /** For a real side's controls that only a fake can serve: skips the test, or throws. */
  fakeOnly(reason: string): never;
  /** For a real side: waits for the rig's devices, which nobody else has until the rig closes. */
  devices(driver: DeviceDriver): Promise<readonly number[]>;
  /** Reports a device error. After the test the device gets a new context, or is retired. */
  deviceFailed(device: number, cause: unknown): void;
}

/** A real side that does nothing by itself for the time being, so that an order can be forced on it. */
export interface Lockstep {
  /** Lets that one of the fake's events happen, and settles when it has. */
  take(event: Pick<SideEvent, 'actor' | 'label'>): void | Promise<void>;
  /** The side acts by itself again. */
  end(): void;
}

export interface SideParts<Api, Controls, Internals = unknown> {
  readonly api: Api;
  /** The test's own levers, which become members of the stand-in. They bypass the seam. */
  readonly controls?: Controls;
  /**
   * What the declaration's faults and guards need of the side, beyond its controls. Their context
   * has it, and the stand-in does not. If one side of a backend gives it, the other must too.
   */
  readonly internals?: Internals;
  /**
   * The events that may happen now. The explorer orders them. A plain test fires them in order:
   * before each call, on the next turn of the event loop and in `rig.idle()`. So a fake must leave
   * out those that the test holds, and those of an actor that would only spin.
   */
  events?(): readonly SideEvent[];
  /** For a real side that does by itself what its fake lists in `events`. Only `confirm` calls it. */
  lockstep?(): Lockstep;
  /** For a real side whose timers only play a part: `confirm` keeps its calls on virtual time. */
  readonly usesTestClock?: boolean;
  /** Frees whatever is left, however the test ended. */
  close?(): void | Promise<void>;
  /** What is behind this side, for reports: a library, a driver, a device. */
  readonly description?: string;
}

const PARTS: unique symbol = Symbol.for('stuntrig.side');

export interface Side<Api, Controls, Internals = unknown> {
  readonly [PARTS]: SideParts<Api, Controls, Internals>;
}

/** Wraps a binding with controls, events or a cleanup, for a backend's `fake` or `real`. */
export function defineSide<Api, Controls = object, Internals = unknown>(
  parts: SideParts<Api, Controls, Internals>,
): Side<Api, Controls, Internals> {
  return { [PARTS]: parts };
}

export function partsOf(made: object): SideParts<object, object> {
  return PARTS in made ? (made as Side<object, object>)[PARTS] : { api: made };
}
