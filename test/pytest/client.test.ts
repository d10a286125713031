import { expect, test } from 'vitest';
import { RemoteClient } from '../../harness/pytest/server/client.ts';

/** A wire on which the client gives these answers. */
function clientThatAnswers(...answers) {
  const sent = [];
  const wire = { read: () => answers.shift(), write: (frame) => sent.push(frame), attach: () => 0 };
  return { client: new RemoteClient(wire), sent };
}

test('a question names its rig, and its answer is no request', () => {
  const { client, sent } = clientThatAnswers({ do: 'call' }, { value: 7 });
  const request = client.receive();
  expect(client.askFor({ id: 3, values: client.newValues() }, 'size', 2n ** 60n)).toBe(7);
  const args = [{ $: 'integer', text: String(2n ** 60n) }];
  expect(sent).toEqual([{ ask: { name: 'size', rig: 3, args } }]);
  expect(client.latest).toBe(request);
});

test("a question throws the client's error, which keeps its number", () => {
  const { client } = clientThatAnswers({ error: { id: 5, name: 'OSError', message: 'EIO' } });
  let thrown;
  try {
    client.ask('read');
  } catch (error) {
    thrown = error;
  }
  expect(client.active.values.encodeError(thrown)).toMatchObject({ id: 5, name: 'OSError' });
});
