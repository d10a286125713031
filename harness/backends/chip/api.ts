/** What code under test sees of the chips backend, and what only the test does. */
import type { DeviceInfo } from '../../backend.ts';
import type { State, Step } from './codes.ts';
import type { ChipError } from './error.ts';
import type { Chip, ChipBuffer, ChipChild, ChipRun } from './handles.ts';

/** A kernel, named once for each target. Its parameters are its buffers, then its scalars. */
export interface ChipCallable {
  /** The name of the kernel's entry point in each of `code`. */
  readonly name: string;
  /** One entry for each buffer: how many of its bytes one work item touches. It may be 0. */
  readonly bytesPerItem: readonly number[];
  /** How many scalars follow the buffers. Each is a signed 64-bit integer. Default: 0. */
  readonly scalars?: number;
  /** What the fake runs, once for all items. If it throws, the run fails. */
  readonly reference?: (args: {
    readonly buffers: readonly ArrayBuffer[];
    readonly scalars: readonly number[];
    readonly items: number;
  }) => void;
  /** What a real driver loads, by its target: `opencl`, `ptx`, `host` or a vendor's own. */
  readonly code?: Readonly<Record<string, string | Uint8Array>>;
}

export interface RunArgs<Buffer = ChipBuffer> {
  readonly buffers?: readonly Buffer[];
  readonly scalars?: readonly number[];
  /** How many work items run the kernel. */
  readonly items: number;
}

/** Without a `sizeBytes`, it reaches to the end of the buffer. */
export interface ByteSpan {
  readonly offsetBytes?: number;
  readonly sizeBytes?: number;
}

export type ChipMailboxState = keyof typeof State;
export type ChipChildStep = keyof typeof Step;

/** `run` is a task; the others are control commands. A child's buffers are plain numbers. */
export type ChipChildCommand =
  | { readonly op: 'malloc'; readonly sizeBytes: number }
  | { readonly op: 'free'; readonly buffer: number }
  | {
      readonly op: 'copyTo';
      readonly buffer: number;
      readonly data: ArrayBufferView;
      readonly offsetBytes?: number;
    }
  | {
      readonly op: 'copyFrom';
      readonly buffer: number;
      readonly sizeBytes: number;
      readonly offsetBytes?: number;
    }
  | { readonly op: 'register'; readonly id: number; readonly callable: ChipCallable }
  | { readonly op: 'unregister'; readonly id: number }
  | ({ readonly op: 'run'; readonly id: number } & RunArgs<number>)
  | { readonly op: 'memoryInUse' }
  | { readonly op: 'reset' };

export interface ChipChildResult {
  /** The buffer from `malloc`, the bytes from `memoryInUse`, and otherwise 0. */
  readonly value: number;
  /** What `copyFrom` read. */
  readonly data: Uint8Array;
}

/** As in Node's `exit` event. The code is 0 after a shutdown, 1 after a failed init, 3 for an orphan. */
export interface ChipChildExit {
  readonly code: number | null;
  readonly signal: string | null;
}

export interface ChildOptions {
  /** Whether the child reads the sticky shutdown word. Default: true. */
  readonly stickyShutdown?: boolean;
}

/** A worker in the caller's process. Every call may reject with a `ChipError`. */
export interface DirectApi {
  /** A fresh worker. It must be finalized, even if it is never initialized. */
  readonly createChip: () => Chip;
  /** After a failure the worker is still fresh. */
  readonly init: (chip: Chip, device: number) => Promise<void>;
  /** Takes one of 64 slots. After a failure, `unregister` gives back whatever it had taken. */
  readonly register: (chip: Chip, id: number, callable: ChipCallable) => Promise<void>;
  readonly unregister: (chip: Chip, id: number) => Promise<void>;
  /** Starts a run, once the one before it has ended. */
  readonly launch: (chip: Chip, id: number, args: RunArgs) => Promise<ChipRun>;
  /** Rejects if the run failed, as `wait` does. */
  readonly poll: (chip: Chip, run: ChipRun) => Promise<'running' | 'done'>;
  readonly wait: (chip: Chip, run: ChipRun) => Promise<void>;
  /** `launch`, then `wait`. */
  readonly run: (chip: Chip, id: number, args: RunArgs) => Promise<void>;
  /** The memory is zeroed. */
  readonly malloc: (chip: Chip, sizeBytes: number) => Promise<ChipBuffer>;
  readonly free: (chip: Chip, buffer: ChipBuffer) => Promise<void>;
  /** Both copies wait for a run that is under way. */
  readonly copyTo: (
    chip: Chip,
    buffer: ChipBuffer,
    data: ArrayBufferView,
    offsetBytes?: number,
  ) => Promise<void>;
  /** The result has an `ArrayBuffer` of its own, of just its size. */
  readonly copyFrom: (chip: Chip, buffer: ChipBuffer, span?: ByteSpan) => Promise<Uint8Array>;
  /** The bytes in this worker's buffers. */
  readonly memoryInUse: (chip: Chip) => Promise<number>;
  /** Makes the worker's context anew, which clears poison. Its buffers and callables are gone. */
  readonly reset: (chip: Chip) => Promise<void>;
  /** Frees all that the worker has. It may be repeated. */
  readonly finalize: (chip: Chip) => Promise<void>;
}

/** A worker in a child process. Each load and store is one access to its mailbox. */
export interface ChildApi {
  /** Resolves once the process exists. Its init may fail later. */
  readonly spawnChild: (device: number, options?: ChildOptions) => Promise<ChipChild>;
  readonly loadState: (child: ChipChild) => Promise<ChipMailboxState>;
  readonly storeState: (child: ChipChild, state: ChipMailboxState) => Promise<void>;
  /** A load that waits until the state is no longer `seen`, or the child has exited. */
  readonly waitState: (child: ChipChild, seen: ChipMailboxState) => Promise<ChipMailboxState>;
  readonly loadShutdown: (child: ChipChild) => Promise<boolean>;
  /** Sets the sticky shutdown word, which nothing clears. */
  readonly storeShutdown: (child: ChipChild) => Promise<void>;
  readonly loadError: (child: ChipChild) => Promise<ChipError | undefined>;
  readonly clearError: (child: ChipChild) => Promise<void>;
  /** Its data or code must fit in 64 KiB. */
  readonly storeCommand: (child: ChipChild, command: ChipChildCommand) => Promise<void>;
  readonly loadResult: (child: ChipChild) => Promise<ChipChildResult>;

  /** The parent's whole side of the start: waits for `INIT_READY`, and answers with `IDLE`. */
  readonly waitReady: (child: ChipChild) => Promise<void>;
  /** The parent's whole side of one command or task. */
  readonly request: (child: ChipChild, command: ChipChildCommand) => Promise<ChipChildResult>;

  /** `undefined` while the child lives. */
  readonly pollExit: (child: ChipChild) => Promise<ChipChildExit | undefined>;
  readonly waitExit: (child: ChipChild) => Promise<ChipChildExit>;
  /** Sends KILL, unless the child has exited, and waits for the exit. */
  readonly kill: (child: ChipChild) => Promise<ChipChildExit>;
  /** Unmaps the mailbox of a child that has exited. */
  readonly releaseChild: (child: ChipChild) => Promise<void>;
}

export interface ChipApi extends DirectApi, ChildApi {}

export interface ChildHold {
  /** Resolves once the child has stopped. */
  readonly reached: Promise<void>;
  readonly resume: () => void;
}

export interface ChildView {
  readonly state: ChipMailboxState;
  readonly shutdown: boolean;
  /** The state that last overwrote `SHUTDOWN`, if any has. */
  readonly erasedBy: ChipMailboxState | undefined;
  readonly heldAt: ChipChildStep | undefined;
  readonly exit: ChipChildExit | undefined;
  /** Only a real child has one. */
  readonly pid: number | undefined;
}

export interface ChipControls {
  /** The devices that this test may use. Any other is a bad device. */
  readonly devices: readonly number[];
  readonly deviceInfo: (device: number) => DeviceInfo;
  /** Sets the device's size, and how much of it other programs hold. Fake only. */
  readonly setDeviceMemory: (
    device: number,
    memory: { readonly totalBytes?: number; readonly foreignBytes?: number },
  ) => void;
  /** Every run on the device fails, whichever worker makes it, until one resets. Fake only. */
  readonly poisonDevice: (device: number) => void;
  /** Runs that the worker launches from now on do not end. */
  readonly holdRuns: (chip: Chip) => void;
  readonly resumeRuns: (chip: Chip) => void;
  /** Stops a child, or the next to be spawned, before that step. The test fails if it never does. */
  readonly holdChild: (child: ChipChild | 'next', step: ChipChildStep) => ChildHold;
  /** Ends all of the child's holds, and any hang that a fault caused. */
  readonly resumeChild: (child: ChipChild) => void;
  /** To the child, its parent has died. */
  readonly orphanChild: (child: ChipChild) => void;
  /** Looks at a child without taking a step. */
  readonly inspectChild: (child: ChipChild) => ChildView;
}
