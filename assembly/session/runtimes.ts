// The calls. A request carries a ticket of the embedder's choice, which its answer repeats.
import { findHandle, lastHandle, openHandle } from '../common/handles';
import { create, destroy } from '../common/heap';
import { List } from '../common/list';
import { historyOf, takeReply } from './adapter';
import { BAD_HANDLE, Ending, HostFault, Operation } from './codes';
import { answer } from './notices';
import { Request } from './request';
import { Host, Runtime } from './runtime';

const RUNTIME = 1;

function requestFor(operation: Operation, ticket: i32, hostFault: HostFault): Request {
  const request = create<Request>();
  request.ticket = ticket;
  request.operation = operation;
  request.hostFault = hostFault;
  return request;
}

/** Returns the handle, which is of use only if the answer is `Done`. */
export function start(ticket: i32, hostFault: HostFault, folder: i32, id: i32): i32 {
  const runtime = create<Runtime>();
  runtime.handle = openHandle(RUNTIME, runtime);
  runtime.history = historyOf(folder, id);
  runtime.queue = create<List<Request>>();
  runtime.submit(requestFor(Operation.Start, ticket, hostFault));
  return runtime.handle;
}

export function invoke(ticket: i32, hostFault: HostFault, handle: i32, input: i32): i32 {
  const runtime = findHandle<Runtime>(RUNTIME, handle);
  if (!runtime) return BAD_HANDLE;
  const request = requestFor(Operation.Invoke, ticket, hostFault);
  request.input = input;
  takeReply(request);
  if (runtime.stopRequested) {
    answer(ticket, Ending.HostUnavailable);
    destroy(request);
  } else {
    runtime.submit(request);
  }
  return 0;
}

export function stop(ticket: i32, hostFault: HostFault, handle: i32): i32 {
  const runtime = findHandle<Runtime>(RUNTIME, handle);
  if (!runtime) return BAD_HANDLE;
  if (runtime.stopRequested) {
    answer(ticket, Ending.AlreadyStopped);
    return 0;
  }
  runtime.stopRequested = true;
  runtime.submit(requestFor(Operation.Stop, ticket, hostFault));
  return 0;
}

export function expire(handle: i32): i32 {
  const runtime = findHandle<Runtime>(RUNTIME, handle);
  if (!runtime) return BAD_HANDLE;
  runtime.expire();
  return 0;
}

export function crash(handle: i32): i32 {
  const runtime = findHandle<Runtime>(RUNTIME, handle);
  if (!runtime) return BAD_HANDLE;
  runtime.crash();
  return 0;
}

export function runningHosts(): i32 {
  let count = 0;
  for (let handle = 1; handle <= lastHandle(); handle++) {
    const runtime = findHandle<Runtime>(RUNTIME, handle);
    if (runtime && runtime.host !== Host.Gone) count++;
  }
  return count;
}
