/** What one side knows of its handles. It keeps none of them alive. */
import { type CallContext, InjectedFault, type SideContext, UsageError } from '../../backend.ts';
import type { ChipControls } from './api.ts';
import { integer } from './arguments.ts';
import { Cause, Status } from './codes.ts';
import type { ChipEngine, ChipReply, EngineChild, EngineChip } from './engine.ts';
import { ChipError, codeOf } from './error.ts';
import { ForgottenBuffers } from './forgotten-buffers.ts';
import type { Chip, ChipBuffer, ChipChild, ChipRun } from './handles.ts';

/** A call, as the declaration's hooks see it. */
export type ChipCall = CallContext<unknown[], ChipControls, undefined, Directory>;

interface WorkerEntry {
  device: number;
  /** The last fault that was aimed at it, which an injected error names as its cause. */
  aimed?: AimedFault | undefined;
}

export interface ChipEntry extends WorkerEntry {
  readonly worker: EngineChip;
}

export interface ChildEntry extends WorkerEntry {
  readonly worker: EngineChild;
  /** The holds that are on it, each as its step's bit. */
  readonly holds: Set<{ readonly bit: number }>;
  /** The command whose error the mailbox would hold. */
  op: string;
  acknowledged: boolean;
  requesting: boolean;
  released: boolean;
}

/** A buffer or a run: its number means something only to its owner. */
export interface Owned {
  readonly owner: ChipEntry;
  readonly id: number;
}

/** A fault that has just fired, and takes effect in the call that it fired on. */
export interface AimedFault {
  readonly op: string;
  readonly fault: string;
  readonly injection: number;
  /** The step before which the child stops. */
  readonly hangsAt?: number;
}

const NO_DEVICE = -1;

export class Directory {
  readonly engine: ChipEngine;
  readonly context: SideContext;
  readonly chips = new WeakMap<Chip, ChipEntry>();
  readonly children = new WeakMap<ChipChild, ChildEntry>();
  readonly owned = new WeakMap<ChipBuffer | ChipRun, Owned>();
  /** The holds that the next child starts with. */
  readonly nextHolds: { readonly bit: number; attach(entry: ChildEntry): void }[] = [];
  /** Only a strict rig has them. */
  readonly forgotten: ForgottenBuffers | undefined;
  aimed: AimedFault | undefined;
  /** The last fault that was set to spend a process. */
  spending: AimedFault | undefined;

  constructor(engine: ChipEngine, context: SideContext) {
    this.engine = engine;
    this.context = context;
    this.forgotten = context.strict ? new ForgottenBuffers() : undefined;
  }

  takeAimed(): AimedFault | undefined {
    const { aimed } = this;
    this.aimed = undefined;
    return aimed;
  }

  /** Another job may be using a device that is not this rig's, so no driver gets its number. */
  allowed(where: string, device: number): number {
    return this.engine.devices.includes(integer(where, device)) ? device : NO_DEVICE;
  }

  chip(where: string, chip: Chip): ChipEntry {
    const entry = this.chips.get(chip);
    if (entry !== undefined) return entry;
    throw new UsageError(`${where} needs a chip, and was given ${this.context.nameOf(chip)}.`);
  }

  child(where: string, child: ChipChild): ChildEntry {
    const entry = this.children.get(child);
    if (entry !== undefined && !entry.released) return entry;
    const given = this.context.nameOf(child);
    throw new UsageError(`${where} needs a child that is not released, and was given ${given}.`);
  }

  /** Looks the name up once it is asked for, when the ledger has the handle. */
  namer(handle: object): () => string {
    const reference = new WeakRef(handle);
    let name: string | undefined;
    return () => (name ??= this.context.nameOf(reference.deref()));
  }

  errorOf(
    op: string,
    { device, aimed }: WorkerEntry,
    { status, value, text }: ChipReply,
  ): ChipError {
    const code = codeOf(status);
    if (value === Cause.injection || value === Cause.processSpent) {
      const by = value === Cause.injection ? aimed : this.spending;
      if (by === undefined) return new ChipError(op, code, 'the test held it until a reset');
      const cause = new InjectedFault(by.op, by.fault);
      return new ChipError(op, code, `injected fault "${by.fault}"`, { cause });
    }
    const error = new ChipError(op, code, text);
    if (status === Status.device || status === Status.runFailed) {
      this.engine.deviceFailed(device, error);
    }
    return error;
  }
}
