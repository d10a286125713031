/** The scenarios that the tests, the mutants and the demo share. Each takes the module to try. */
import assert from 'node:assert/strict';
import {
  type Rig,
  type TransferApi,
  transferBackend,
  TransferError,
  type XferDesc,
} from 'stuntrig';
import type * as host from './agent.ts';

export type Host = typeof host;

export interface Link {
  readonly sender: host.Agent;
  readonly receiver: host.Agent;
  readonly source: XferDesc;
  readonly target: XferDesc;
  readonly received: Uint8Array;
}

export function connect({ Agent }: Host, api: TransferApi): Link {
  const sender = new Agent(api, 'sender');
  const receiver = new Agent(api, 'receiver');
  const received = new Uint8Array(4);
  const source = sender.register(Uint8Array.of(1, 2, 3, 4));
  const target = receiver.register(received);
  sender.connect(receiver.metadata());
  return { sender, receiver, source, target, received };
}

/** The request comes from the agent's own factory, and is garbage once this returns. */
export async function sendAndForget({ sender, source, target }: Link, rig: Rig): Promise<void> {
  const request = sender.createWrite(source, target, 'receiver');
  await sender.run(request);
  rig.drop(request);
}

/** A finalizer's release is refused, and the agent makes up for it. */
export async function refusedInFinalizer(subject: Host, rig: Rig): Promise<void> {
  const transfer = await rig.use(transferBackend);
  const link = connect(subject, transfer.api);
  transfer.fail('releaseXferReq', { fault: 'refused' });

  await sendAndForget(link, rig);
  await rig.collect();
  assert.equal(transfer.calls('releaseXferReq').length, 1);

  link.receiver.close();
  link.sender.close();
}

/** Two releases are refused, and then the retry of the first. */
export async function refusedAgainAtClose(subject: Host, rig: Rig): Promise<void> {
  const transfer = await rig.use(transferBackend);
  const { sender, receiver, source, target } = connect(subject, transfer.api);
  transfer.fail('releaseXferReq', { fault: 'refused', times: 3 });

  sender.createWrite(source, target, 'receiver').release();
  sender.createWrite(source, target, 'receiver').release();

  receiver.close();
  assert.throws(() => sender.close(), AggregateError);
  sender.close();
}

/**
 * For the explorer, which picks when each transfer lands, when each finalizer runs, and which post
 * or release fails. It names no ordering: two sends, and a shutdown at any moment.
 */
export async function shutdownAtAnyMoment(subject: Host, rig: Rig): Promise<void> {
  const transfer = await rig.use(transferBackend);
  transfer.mayFail('postXferReq', 'releaseXferReq:refused');
  const link = connect(subject, transfer.api);
  let stopping = false;
  // Each send has its own half, since NIXL does not order two writes to the same bytes.
  const send = (offset: number) => (): unknown => {
    const half = ({ addr }: XferDesc): XferDesc => ({ addr: addr + offset, len: 2 });
    const halves = { ...link, source: half(link.source), target: half(link.target) };
    return stopping || sendAndForget(halves, rig);
  };
  const shutdown = async (): Promise<void> => {
    stopping = true;
    await link.sender.drain();
    closeInsistently(link.sender);
  };
  await rig.concurrently({ a: send(0), b: send(2), shutdown }, { mayReject: [TransferError] });
  link.receiver.close();
}

/** The explorer may refuse a few dozen releases in a row. */
function closeInsistently(agent: host.Agent, attempts = 100): void {
  try {
    agent.close();
  } catch (error) {
    if (!(error instanceof AggregateError) || attempts === 1) throw error;
    closeInsistently(agent, attempts - 1);
  }
}
