/** What one side knows of its handles. It keeps none of them alive. */
import { InjectedFault, UsageError } from '../../core/errors.ts';
import type { SideContext } from '../../core/side.ts';
import { ChipError, codeOf } from './error.ts';
import type { Child, Chip, ChipBuffer, ChipRun } from './handles.ts';
import { Status } from './protocol.ts';
import { integer } from './requests.ts';
import type { ChildPort, ChipPort, Reply, Runtime } from './runtime.ts';

interface Entry {
  device: number;
  /** The last fault that was aimed at it, which an injected error names as its cause. */
  doom?: Doom | undefined;
}

export interface ChipEntry extends Entry {
  readonly port: ChipPort;
}

export interface ChildEntry extends Entry {
  readonly port: ChildPort;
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

/** What a fault that has just fired has in store for the call that it fired on. */
export interface Doom {
  readonly op: string;
  readonly fault: string;
  readonly fate: number;
  /** The step before which the child stops. */
  readonly hangsAt?: number;
}

const NO_DEVICE = -1;

export class Directory {
  readonly runtime: Runtime;
  readonly context: SideContext;
  readonly chips = new WeakMap<Chip, ChipEntry>();
  readonly children = new WeakMap<Child, ChildEntry>();
  readonly owned = new WeakMap<ChipBuffer | ChipRun, Owned>();
  /** The holds that the next child starts with. */
  readonly nextHolds: { readonly bit: number; attach(entry: ChildEntry): void }[] = [];
  doom: Doom | undefined;

  constructor(runtime: Runtime, context: SideContext) {
    this.runtime = runtime;
    this.context = context;
  }

  takeDoom(): Doom | undefined {
    const { doom } = this;
    this.doom = undefined;
    return doom;
  }

  /** Another job may be using a device that is not this rig's, so no driver gets its number. */
  allowed(where: string, device: number): number {
    return this.runtime.devices.includes(integer(where, device)) ? device : NO_DEVICE;
  }

  chip(where: string, chip: Chip): ChipEntry {
    const entry = this.chips.get(chip);
    if (entry !== undefined) return entry;
    throw new UsageError(`${where} needs a chip, and was given ${this.context.nameOf(chip)}.`);
  }

  child(where: string, child: Child): ChildEntry {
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

  errorOf(op: string, { device, doom }: Entry, { status, value, text }: Reply): ChipError {
    const code = codeOf(status);
    if (value === 1) {
      if (doom === undefined) return new ChipError(op, code, 'the test held it until a reset');
      const cause = new InjectedFault(doom.op, doom.fault);
      return new ChipError(op, code, `injected fault "${doom.fault}"`, { cause });
    }
    const error = new ChipError(op, code, text);
    if (status === Status.device || status === Status.runFailed) {
      this.runtime.deviceFailed(device, error);
    }
    return error;
  }
}
