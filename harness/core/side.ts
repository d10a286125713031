/** One side of the seam, fake or real, when it is more than a bare binding. */
import type { Settings } from './settings.ts';
import type { DeviceDriver } from './station.ts';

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
  fire(): void;
}

/** What a rig tells the side that it is making. */
export interface SideContext {
  readonly settings: Settings;
  /** A handle's name in reports, such as `ctx#1`. Integer handles need their kind. */
  nameOf(handle: unknown, kind?: string): string;
  /** Says that `events` has changed for a reason other than a call, such as a control. */
  wake(): void;
  /** Says that something must happen, or the test fails as `unfired`. Call the result when it has. */
  expect(complaint: string): () => void;
  /** For a real side: work that goes on without a call, which `rig.idle()` should wait for. */
  outside(work: Promise<unknown>): void;
  /** For a control that goes through the seam: the stand-in in front of this side, once it is open. */
  standIn(): unknown;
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

export interface SideParts<Api, Controls> {
  readonly api: Api;
  /** The test's own levers, which become members of the stand-in. They bypass the seam. */
  readonly controls?: Controls;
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

export interface Side<Api, Controls> {
  readonly [PARTS]: SideParts<Api, Controls>;
}

/** Wraps a binding with controls, events or a cleanup, for a backend's `fake` or `real`. */
export function defineSide<Api, Controls = object>(
  parts: SideParts<Api, Controls>,
): Side<Api, Controls> {
  return { [PARTS]: parts };
}

export function partsOf(made: object): SideParts<object, object> {
  return PARTS in made ? (made as Side<object, object>)[PARTS] : { api: made };
}
