// One worker: fresh, then initialized, then finalized. It has at most one run on its device.
import { create } from '../common/heap';
import { List } from '../common/list';
import { output } from '../common/words';
import { Context } from './context';
import { findDevice } from './devices';
import { Reply, Request } from './messages';
import { Cause, Injection, Op, Status } from './protocol';

const enum Phase {
  fresh,
  initialized,
  finalized,
}

/** A run is outstanding until a call has seen it end. */
const enum Run {
  none,
  running,
  ended,
}

/** How a run ended. */
const enum Outcome {
  succeeded,
  failed,
  failedByInjection,
  processSpent,
}

/** Whether the host's own process, which all workers but the children share, is spent. */
const HOST_IS_SPENT = memory.data(1);

export function isHostSpent(): bool {
  return load<bool>(HOST_IS_SPENT);
}

@unmanaged
export class Worker {
  isChild: bool;
  childIsSpent: bool;
  phase: Phase;
  context: Context;
  poisoned: bool;
  held: bool;
  run: Run;
  runInjection: i32;
  runToken: f64;
  runItems: f64;
  runBuffers: List<f64>;
  runScalars: List<f64>;
  /** An `Outcome` for each run, by its number less one. */
  outcomes: List<u8>;

  static create(isChild: bool): Worker {
    const worker = create<Worker>();
    worker.isChild = isChild;
    worker.runBuffers = create<List<f64>>();
    worker.runScalars = create<List<f64>>();
    worker.outcomes = create<List<u8>>();
    return worker;
  }

  get isPoisoned(): bool {
    return this.phase === Phase.initialized && (this.poisoned || this.context.device.poisoned);
  }

  /** Once its process is spent, all that reaches the device fails until that process exits. */
  get isSpent(): bool {
    return this.isChild ? this.childIsSpent : isHostSpent();
  }

  get canEndRun(): bool {
    return this.run === Run.running && !this.held;
  }

  /** `pending` means that nothing was done, because the device is busy. */
  execute(request: Request, reply: Reply): void {
    reply.clear();
    reply.status = this.dispatch(request, reply);
    if (reply.status === Status.device) reply.value = Cause.processSpent;
  }

  init(index: f64): i32 {
    if (this.phase === Phase.initialized) return Status.alreadyInitialized;
    if (this.phase === Phase.finalized) return Status.finalized;
    const device = findDevice(index);
    if (device === null) return Status.badDevice;
    if (this.isSpent) return Status.device;
    this.context = Context.open(device);
    this.phase = Phase.initialized;
    return Status.ok;
  }

  /** Frees everything at once, as the death of a process does. */
  destroy(): void {
    if (this.phase === Phase.initialized) this.context.clear();
    this.run = Run.none;
    this.phase = Phase.finalized;
  }

  /** Leaves what the host needs to compute the run as output. */
  describeRun(): void {
    const out = output();
    out.push(this.runInjection !== Injection.none || this.isSpent ? 0 : this.runToken);
    out.push(this.runItems);
    out.push(this.runBuffers.length);
    out.push(this.runScalars.length);
    for (let at = 0; at < this.runBuffers.length; at++) {
      const buffer = this.context.buffer(this.runBuffers.at(at));
      out.push(<f64>buffer.data);
      out.push(buffer.size);
    }
    out.append(this.runScalars, 0, this.runScalars.length);
  }

  endRun(failed: bool): void {
    if (this.runInjection === Injection.spends) {
      if (this.isChild) this.childIsSpent = true;
      else store<bool>(HOST_IS_SPENT, true);
    }
    let outcome = failed ? Outcome.failed : Outcome.succeeded;
    if (this.runInjection === Injection.fails) outcome = Outcome.failedByInjection;
    else if (this.isSpent) outcome = Outcome.processSpent;
    this.outcomes.set(this.outcomes.length - 1, <u8>outcome);
    if (outcome !== Outcome.succeeded) this.poisoned = true;
    this.run = Run.ended;
  }

  poll(run: f64, reply: Reply): i32 {
    if (!(run >= 1 && run <= this.outcomes.length)) return Status.badHandle;
    if (run === this.outcomes.length && !this.settle()) return Status.pending;
    const outcome = <i32>this.outcomes.at(<i32>run - 1);
    reply.value = 0;
    if (outcome === Outcome.failedByInjection) reply.value = Cause.injection;
    if (outcome === Outcome.processSpent) reply.value = Cause.processSpent;
    return outcome === Outcome.succeeded ? Status.ok : Status.runFailed;
  }

  private dispatch(request: Request, reply: Reply): i32 {
    const op = request.op;
    if (op === Op.init) return this.init(request.id);
    if (op === Op.holdRuns) {
      this.held = request.id !== 0;
      return Status.ok;
    }
    if (op === Op.finalize) {
      if (!this.abandon()) return Status.pending;
      this.destroy();
      return Status.ok;
    }
    if (this.phase !== Phase.initialized) return Status.notInitialized;
    const context = this.context;
    switch (op) {
      case Op.register:
        if (this.run !== Run.none) return Status.runOutstanding;
        return context.register(request, this.isSpent);
      case Op.unregister:
        if (this.run !== Run.none) return Status.runOutstanding;
        context.unregister(request.id);
        return Status.ok;
      case Op.malloc: {
        if (this.isSpent && request.size >= 1) return Status.device;
        const status = context.malloc(request.size);
        if (status === Status.ok) reply.value = context.buffers.length;
        return status;
      }
      case Op.free:
        return this.free(request.id);
      case Op.copyTo:
      case Op.copyFrom:
        return this.copy(request, reply);
      case Op.run:
        return this.launch(request, reply);
      case Op.poll:
        return this.poll(request.id, reply);
      case Op.memoryInUse:
        reply.value = context.usedBytes;
        return Status.ok;
      case Op.reset:
        if (!this.abandon()) return Status.pending;
        context.clear();
        this.poisoned = context.device.poisoned = this.held = false;
        return this.isSpent ? Status.device : Status.ok;
      default:
        return Status.badArgument;
    }
  }

  /** Whether the device is idle. */
  private settle(): bool {
    if (this.run === Run.ended) this.run = Run.none;
    return this.run === Run.none;
  }

  /** As `settle`, but a held run never starts. */
  private abandon(): bool {
    if (this.run === Run.running && this.held) {
      this.runInjection = Injection.fails;
      this.endRun(true);
    }
    return this.settle();
  }

  private free(id: f64): i32 {
    const status = this.context.check(id);
    if (status < 0) return status;
    if (this.run !== Run.none && this.runBuffers.indexOf(id) >= 0) return Status.inUse;
    this.context.free(id);
    return Status.ok;
  }

  private copy(request: Request, reply: Reply): i32 {
    const size = request.op === Op.copyTo ? <f64>request.payload.length : request.size;
    const status = this.context.touch(request.id, request.offset, size);
    if (status < 0) return status;
    if (!this.settle()) return Status.pending;
    if (this.isSpent && size > 0) return Status.device;
    const address = this.context.buffer(request.id).data + <usize>request.offset;
    if (request.op === Op.copyTo) {
      memory.copy(address, request.payload.data, <usize>size);
    } else {
      reply.bytes.resize(<i32>size);
      memory.copy(reply.bytes.data, address, <usize>size);
    }
    return Status.ok;
  }

  private launch(request: Request, reply: Reply): i32 {
    if (!this.settle()) return Status.pending;
    if (this.isPoisoned) return Status.poisoned;
    const at = this.context.slotOf(request.id);
    if (at < 0) return Status.unknownCallable;
    const slot = this.context.slots.at(at);
    const buffers = request.buffers;
    const scalars = request.scalars;
    if (buffers.length !== slot.bytesPerItem.length || scalars.length !== slot.scalars) {
      return Status.badArgument;
    }
    if (!(request.size >= 1)) return Status.badArgument;
    for (let index = 0; index < buffers.length; index++) {
      const bytes = request.size * slot.bytesPerItem.at(index);
      const status = this.context.touch(buffers.at(index), 0, bytes);
      if (status < 0) return status;
    }
    this.run = Run.running;
    this.runInjection = request.injection;
    this.runToken = slot.token;
    this.runItems = request.size;
    this.runBuffers.length = this.runScalars.length = 0;
    this.runBuffers.append(buffers, 0, buffers.length);
    this.runScalars.append(scalars, 0, scalars.length);
    this.outcomes.push(0);
    reply.value = this.outcomes.length;
    return Status.ok;
  }
}
