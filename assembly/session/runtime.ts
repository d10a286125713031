// One runtime: its queue of requests, and the host that serves them.
import { destroy } from '../common/heap';
import { List } from '../common/list';
import { History } from './adapter';
import { Ending, HostFault, Operation, Reply, Wait } from './codes';
import { answer, answerWithTurns, setTimer } from './notices';
import { Request } from './request';

export enum Host {
  Serving,
  /** It lives, but nothing reaches it, not even the end of its input. Only KILL ends it. */
  Deaf,
  Gone,
}

function deadlineOf(operation: Operation): Wait {
  if (operation === Operation.Start) return Wait.StartMs;
  return operation === Operation.Invoke ? Wait.InvokeMs : Wait.StopMs;
}

@unmanaged
export class Runtime {
  handle: i32;
  history: History;
  /** The first is being served. */
  queue: List<Request>;
  host: Host;
  /** What the first request is waiting for, and in the grace period how it will end. */
  wait: Wait;
  ending: Ending;
  stopRequested: bool;
  /** The client has given its host up. */
  evicted: bool;
  /** Its adapter has thrown in a turn, and takes no more. */
  poisoned: bool;

  submit(request: Request): void {
    this.queue.push(request);
    this.serveQueue();
  }

  /** The timer has fired. */
  expire(): void {
    if (this.wait === Wait.None) return;
    if (this.wait === Wait.GraceMs) {
      this.crash();
      return;
    }
    this.waitFor(Wait.None);
    this.evict(Ending.HostTimeout);
    this.serveQueue();
  }

  crash(): void {
    const wait = this.wait;
    this.host = Host.Gone;
    if (wait === Wait.None) return;
    this.waitFor(Wait.None);
    if (wait === Wait.GraceMs) this.finish(this.ending);
    else this.lostHost(this.queue.at(0));
    this.serveQueue();
  }

  private serveQueue(): void {
    while (this.queue.length > 0 && this.wait === Wait.None) this.serve(this.queue.at(0));
  }

  private serve(request: Request): void {
    const stops = request.operation === Operation.Stop;
    if (this.evicted) {
      this.finish(stops ? Ending.AlreadyStopped : Ending.HostUnavailable);
      return;
    }
    const hostFault = request.hostFault;
    if (hostFault === HostFault.Crashes) this.host = Host.Gone;
    if (hostFault === HostFault.ClosesStdin && this.host === Host.Serving) this.host = Host.Deaf;

    if (this.host !== Host.Serving) {
      this.lostHost(request);
    } else if (hostFault === HostFault.Hangs) {
      this.host = Host.Deaf;
      this.waitFor(deadlineOf(request.operation));
    } else {
      const ending = this.runAdapter(request);
      if (hostFault === HostFault.Late) this.waitFor(deadlineOf(request.operation));
      else if (hostFault === HostFault.BrokenLine) this.evict(Ending.ProtocolError);
      else this.conclude(request, ending);
    }
  }

  private runAdapter(request: Request): Ending {
    const invokes = request.operation === Operation.Invoke;
    if (invokes && this.poisoned && request.hostFault !== HostFault.Failed)
      return Ending.RuntimeFailed;
    if (request.hostFault === HostFault.Failed || request.reply === Reply.Throws) {
      this.poisoned = true;
      return Ending.AdapterFailed;
    }
    if (request.reply === Reply.Result) return Ending.Scripted;
    if (invokes) {
      this.history.turns.push(request.input);
      this.history.turns.push(request.replyToken);
    }
    return Ending.Done;
  }

  private lostHost(request: Request): void {
    const stops = request.operation === Operation.Stop;
    this.conclude(request, stops ? Ending.FoundCrashed : Ending.HostCrashed);
  }

  /** The host does not survive a stop, or a start that fails. */
  private conclude(request: Request, ending: Ending): void {
    const started = request.operation === Operation.Start && ending === Ending.Done;
    if (started || request.operation === Operation.Invoke) this.finish(ending);
    else this.evict(ending);
  }

  /** The request ends only when the host has. */
  private evict(ending: Ending): void {
    this.evicted = true;
    if (this.host === Host.Deaf) {
      this.ending = ending;
      this.waitFor(Wait.GraceMs);
    } else {
      this.host = Host.Gone;
      this.finish(ending);
    }
  }

  private finish(ending: Ending): void {
    const request = this.queue.at(0);
    this.queue.remove(0);
    if (ending === Ending.Done && request.operation === Operation.Invoke) {
      answerWithTurns(request.ticket, this.history.turns);
    } else {
      answer(request.ticket, ending, request.replyToken);
    }
    destroy(request);
  }

  private waitFor(wait: Wait): void {
    this.wait = wait;
    setTimer(this.handle, wait);
  }
}
