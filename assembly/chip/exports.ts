// Finds the chip or child that a handle stands for, and hands the call on.
import { closeHandle, findHandle, openHandle } from '../common/handles';
import { List, LIST_BYTES } from '../common/list';
import { output } from '../common/words';
import { Child } from './child';
import { Reply, Request } from './messages';
import { Exit, Limit, Op, Status, Step } from './protocol';
import { Worker } from './worker';

const CHIP = 1;
const CHILD = 2;
/** In place of a child's step, in the list of events. */
const RUN_ENDS = -1;
const CRASHES = -2;

/** The handles that may yet have an event, oldest first. */
const ACTIVE = memory.data(LIST_BYTES, 4);
/** One request and one reply serve every chip. */
const SCRATCH = memory.data(8, 4);

function active(): List<i32> {
  return changetype<List<i32>>(ACTIVE);
}

function activate(handle: i32): i32 {
  active().push(handle);
  return handle;
}

function retire(handle: i32): void {
  const at = active().indexOf(handle);
  if (at >= 0) active().remove(at);
}

function workerOf(handle: i32): Worker | null {
  const child = findHandle<Child>(CHILD, handle);
  return child === null ? findHandle<Worker>(CHIP, handle) : child.worker;
}

export function createChip(): i32 {
  if (load<usize>(SCRATCH) === 0) {
    store<Request>(SCRATCH, Request.create());
    store<Reply>(SCRATCH, Reply.create(), 4);
  }
  return activate(openHandle(CHIP, Worker.create(false)));
}

export function submit(chip: i32, payloadBytes: i32): i32 {
  const worker = findHandle<Worker>(CHIP, chip);
  if (worker === null) return Status.badHandle;
  const request = load<Request>(SCRATCH);
  const reply = load<Reply>(SCRATCH, 4);
  reply.clear();
  reply.status = request.read(payloadBytes);
  if (reply.status < 0) return reply.write();
  worker.execute(request, reply);
  if (request.op === Op.finalize && reply.status === Status.ok) retire(chip);
  return reply.write();
}

export function isPoisoned(handle: i32): bool {
  const worker = workerOf(handle);
  return worker !== null && worker.isPoisoned;
}

/** 1 with the run as output, or 0 if the worker has none that can end. */
export function describeRun(handle: i32): i32 {
  const worker = workerOf(handle);
  if (worker === null || !worker.canEndRun) return 0;
  worker.describeRun();
  return 1;
}

export function endRun(handle: i32, failed: bool): i32 {
  const worker = workerOf(handle);
  if (worker === null || !worker.canEndRun) return Status.badHandle;
  worker.endRun(failed);
  return Status.ok;
}

export function spawnChild(device: f64, sticky: bool, injection: i32, holds: i32): i32 {
  return activate(openHandle(CHILD, Child.spawn(device, sticky, injection, holds)));
}

export function loadWord(handle: i32, word: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  return child === null ? Status.badHandle : child.load(word);
}

export function storeWord(handle: i32, word: i32, value: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  return child === null ? Status.badHandle : child.store(word, value);
}

export function storeCommand(handle: i32, payloadBytes: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  if (child === null) return Status.badHandle;
  return payloadBytes > Limit.mailboxBytes ? Status.tooLarge : child.command.read(payloadBytes);
}

export function loadReply(handle: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  return child === null ? Status.badHandle : child.result.write();
}

export function stepChild(handle: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  if (child === null || !child.canStep) return Status.badHandle;
  child.advance();
  return Status.ok;
}

export function killChild(handle: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  if (child === null) return Status.badHandle;
  child.end(Exit.killed);
  return Status.ok;
}

export function orphanChild(handle: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  if (child === null) return Status.badHandle;
  child.orphaned = true;
  return Status.ok;
}

export function releaseChild(handle: i32): i32 {
  const child = findHandle<Child>(CHILD, handle);
  if (child === null) return Status.badHandle;
  if (child.exit === Exit.running) return Status.inUse;
  closeHandle(handle);
  retire(handle);
  return Status.ok;
}

function nextStepOf(child: Child): i32 {
  if (child.orphaned) return Step.exit;
  return child.willCrash ? CRASHES : child.step;
}

/** Returns how many there are. Each is five words: the handle, the step, and what it would see. */
export function listEvents(): i32 {
  const out = output();
  for (let at = 0; at < active().length; at++) {
    const handle = active().at(at);
    const child = findHandle<Child>(CHILD, handle);
    if (child === null ? !workerOf(handle)!.canEndRun : !child.canStep) continue;
    out.push(handle);
    out.push(child === null ? RUN_ENDS : nextStepOf(child));
    out.push(child === null ? 0 : child.state);
    out.push(child === null ? 0 : child.shutdown);
    out.push(child === null ? 0 : child.answer);
  }
  return out.length / 5;
}
