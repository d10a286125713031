// A worker in a child process: its mailbox, and its serve loop as a machine of one access a step.
import { create } from '../common/heap';
import { Reply, Request } from './messages';
import { Cause, Exit, Injection, Limit, Op, State, Status, Step, Word } from './protocol';
import { Worker } from './worker';

@unmanaged
export class Child {
  // The mailbox. `result.status` is its error word.
  state: i32;
  shutdown: i32;
  command: Request;
  result: Reply;

  // The child's own memory.
  worker: Worker;
  device: f64;
  sticky: bool;
  injection: i32;
  step: i32;
  /** What it last loaded from the state word, and what it will store there next. */
  seen: i32;
  answer: i32;
  reply: Reply;
  /** The task that it has launched and not yet collected. */
  task: f64;

  // What only a test sees.
  holds: i32;
  erasedBy: i32;
  orphaned: bool;
  exit: i32;

  static spawn(device: f64, sticky: bool, injection: i32, holds: i32): Child {
    const child = create<Child>();
    child.command = Request.create();
    child.result = Reply.create();
    child.reply = Reply.create();
    child.worker = Worker.create(true);
    child.device = device;
    child.sticky = sticky;
    child.injection = injection;
    child.holds = holds;
    child.erasedBy = -1;
    child.exit = Exit.running;
    return child;
  }

  get isHeld(): bool {
    return this.exit === Exit.running && (this.holds & (1 << this.step)) !== 0;
  }

  /** False also when a step would only bring it back here. */
  get canStep(): bool {
    if (this.exit !== Exit.running) return false;
    if (this.orphaned) return true;
    if (this.isHeld) return false;
    if (this.step !== Step.loadState) return true;
    return isRequest(this.state) || this.state === State.SHUTDOWN || this.mustStop;
  }

  get willCrash(): bool {
    if (this.step === Step.init) return this.injection === Injection.crashes;
    return this.step === Step.execute && this.command.injection === Injection.crashes;
  }

  private get mustStop(): bool {
    return this.sticky && this.shutdown !== 0;
  }

  load(word: i32): i32 {
    switch (word) {
      case Word.state:
        return this.state;
      case Word.shutdown:
        return this.shutdown;
      case Word.error:
        return this.result.status;
      case Word.holds:
        return this.holds;
      case Word.heldAt:
        return this.isHeld ? this.step : -1;
      case Word.erasedBy:
        return this.erasedBy;
      case Word.exit:
        return this.exit;
      default:
        return Status.badArgument;
    }
  }

  store(word: i32, value: i32): i32 {
    if (word === Word.state) {
      if (this.state === State.SHUTDOWN && value !== State.SHUTDOWN) this.erasedBy = value;
      this.state = value;
    } else if (word === Word.shutdown) this.shutdown = value;
    else if (word === Word.error) this.result.status = value;
    else if (word === Word.holds) this.holds = value;
    else return Status.badArgument;
    return Status.ok;
  }

  end(exit: i32): void {
    if (this.exit !== Exit.running) return;
    this.worker.destroy();
    this.exit = exit;
  }

  advance(): void {
    if (this.orphaned || this.willCrash) {
      this.end(this.orphaned ? Exit.orphaned : Exit.killed);
      return;
    }
    switch (this.step) {
      case Step.init:
        this.init();
        break;
      case Step.loadState:
        this.seen = this.state;
        if (this.seen === State.SHUTDOWN) this.step = Step.exit;
        else this.step = this.sticky ? Step.loadShutdown : Step.execute;
        break;
      case Step.loadShutdown:
        if (this.mustStop) this.step = Step.exit;
        else this.step = isRequest(this.seen) ? Step.execute : Step.loadState;
        break;
      case Step.execute:
        this.execute();
        break;
      case Step.storeResult:
        this.storeResult();
        break;
      case Step.storeState:
        this.store(Word.state, this.answer);
        this.step = this.answer === State.INIT_FAILED ? Step.exit : Step.loadState;
        break;
      default:
        this.end(this.answer === State.INIT_FAILED ? Exit.initFailed : Exit.clean);
    }
  }

  private init(): void {
    if (this.injection === Injection.fails) this.inject(Status.device);
    else this.reply.status = this.worker.init(this.device);
    const failed = this.reply.status < 0;
    this.answer = failed ? State.INIT_FAILED : State.INIT_READY;
    this.step = failed ? Step.storeResult : Step.storeState;
  }

  private execute(): void {
    const command = this.command;
    const reply = this.reply;
    const op = command.op;
    const isTask = this.seen === State.TASK_READY;
    const fails = command.injection === Injection.fails;
    this.answer = isTask ? State.TASK_DONE : State.CONTROL_DONE;
    this.step = Step.storeResult;
    reply.clear();
    if (op < Op.register || op > Op.reset || isTask !== (op === Op.run)) {
      reply.status = Status.badArgument;
    } else if (op === Op.copyFrom && command.size > Limit.mailboxBytes) {
      reply.status = Status.tooLarge;
    } else if (fails && !isTask && op !== Op.register) {
      this.inject(op === Op.malloc ? Status.outOfMemory : Status.device);
    } else {
      this.worker.execute(command, reply);
      if (reply.status < 0) return;
      if (isTask) this.task = reply.value;
      // A registration fails late, when it has its slot.
      else if (fails) this.inject(Status.device);
    }
  }

  private storeResult(): void {
    const reply = this.reply;
    if (this.task !== 0) reply.status = this.worker.poll(this.task, reply);
    this.task = 0;
    this.reply = this.result;
    this.result = reply;
    this.step = Step.storeState;
  }

  private inject(status: i32): void {
    this.reply.status = status;
    this.reply.value = Cause.injection;
  }
}

function isRequest(state: i32): bool {
  return state === State.CONTROL_REQUEST || state === State.TASK_READY;
}
