import { checkMutants, TransferError, type TransferStandIn } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import * as host from './agent.ts';
import { EXPLORED_MUTANTS, MUTANTS } from './mutants.ts';
import { connect, sendAndForget, shutdownAtAnyMoment } from './scenarios.ts';

function outcomes(transfer: TransferStandIn, op: 'releaseXferReq' | 'releasedDlistH'): string[] {
  return transfer.calls(op).map((call) => call.status);
}

test('a collected request is released', async ({ rig, transfer }) => {
  const link = connect(host, transfer.api);
  await sendAndForget(link, rig);
  await rig.collect();
  expect([...link.received]).toEqual([1, 2, 3, 4]);
  expect(outcomes(transfer, 'releaseXferReq')).toEqual(['returned']);
  link.sender.close();
  link.receiver.close();
});

test.for(['refused', 'stuck'] as const)(
  "a finalizer's %s release is retried at close",
  async (fault, { rig, transfer }) => {
    const link = connect(host, transfer.api);
    transfer.fail('releaseXferReq', { fault });
    await sendAndForget(link, rig);
    await rig.collect();
    expect(outcomes(transfer, 'releaseXferReq')).toEqual(['threw']);
    link.sender.close();
    expect(outcomes(transfer, 'releaseXferReq')).toEqual(['threw', 'returned']);
    link.receiver.close();
  },
);

test('prepared lists have the same owner', async ({ rig, transfer }) => {
  const { sender, receiver, source, target, received } = connect(host, transfer.api);
  transfer.fail('releasedDlistH', { times: 2 });
  const send = (): Promise<void> =>
    sender.run(
      sender.makeWrite(sender.prepare('', [source]), sender.prepare('receiver', [target]), [0]),
    );
  await send();
  await rig.collect();
  expect([...received]).toEqual([1, 2, 3, 4]);
  expect(outcomes(transfer, 'releasedDlistH')).toEqual(['threw', 'threw']);
  sender.close();
  expect(outcomes(transfer, 'releasedDlistH')).toEqual(['threw', 'threw', 'returned', 'returned']);
  receiver.close();
});

test('close releases a handle whose wrapper lives on, and only once', ({ transfer }) => {
  const { sender, receiver, source, target } = connect(host, transfer.api);
  const request = sender.createWrite(source, target, 'receiver');
  sender.close();
  request.release();
  sender.close();
  expect(outcomes(transfer, 'releaseXferReq')).toEqual(['returned']);
  receiver.close();
});

test('a failed retry does not stop the rest, and close can be repeated', ({ transfer }) => {
  const { sender, receiver, source, target } = connect(host, transfer.api);
  transfer.fail('releaseXferReq', { fault: 'refused', times: 3 });
  sender.createWrite(source, target, 'receiver').release();
  sender.createWrite(source, target, 'receiver').release();
  expect(() => sender.close()).toThrow(AggregateError);
  expect(outcomes(transfer, 'releaseXferReq')).toEqual(['threw', 'threw', 'threw', 'returned']);
  sender.close();
  receiver.close();
});

test('an agent whose backend fails is destroyed', ({ transfer }) => {
  transfer.fail('createBackend');
  expect(() => new host.Agent(transfer.api, 'sender')).toThrow(TransferError);
  expect(transfer.calls('destroyAgent')).toHaveLength(1);
});

test('all five mutants are caught', async () => {
  expect(await checkMutants(MUTANTS)).toHaveLength(5);
});

test('shutdown is clean in every order that is tried', ({ explore }) =>
  explore((rig) => shutdownAtAnyMoment(host, rig), { runs: 500 }));

test('the explorer catches its mutants, each within 20 steps', async ({ skip }) => {
  const results = await checkMutants({ ...EXPLORED_MUTANTS, skip });
  expect(results).toHaveLength(4);
  for (const { report } of results) {
    expect(Number(/Shortest schedule found: (\d+) step/.exec(report)?.[1])).toBeLessThanOrEqual(20);
  }
});
