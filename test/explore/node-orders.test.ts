/** The explorer must offer the orders of timers and immediates that Node has, and no others. */
import { stat } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { passes } from './support.ts';

/** A callback, and what it starts when it runs. */
type Node = readonly [kind: 'timer' | 'immediate' | 'call', name: string, ...children: Node[]];

function play(roots: readonly Node[], call: () => Promise<unknown>): Promise<string> {
  return new Promise((resolve) => {
    let [log, pending] = ['', 0];
    const start = ([kind, name, ...children]: Node) => {
      const run = () => {
        log += name;
        children.forEach(start);
        if (--pending === 0) resolve(log);
      };
      pending++;
      if (kind === 'timer') setTimeout(run, 1);
      else if (kind === 'immediate') setImmediate(run);
      else void call().then(run);
    };
    roots.forEach(start);
  });
}

async function explored(...roots: Node[]): Promise<string[]> {
  const orders = new Set<string>();
  const { exhausted } = await passes(
    async (rig) => {
      rig.choose('any', [0, 1]);
      orders.add(await play(roots, () => rig.word('w').add(1)));
    },
    { strategy: 'exhaustive', sameTick: false, overtakes: 8, runs: 50_000 },
  );
  expect(exhausted).toBe(true);
  return [...orders].toSorted();
}

test('immediates that were queued together run together', async () => {
  const [a, b] = ['a', 'b'].map((name): Node => ['immediate', name]);
  expect(await explored(a, b, ['call', 'C'])).toEqual(['Cab', 'abC']);
  expect(await explored(a, b, ['timer', 'T'])).toEqual(['Tab', 'abT']);
});

test('an immediate that another has queued waits for the next turn', async () => {
  const nested: Node = ['immediate', 'a', ['immediate', 'b']];
  expect(await explored(nested, ['call', 'C'])).toEqual(['Cab', 'aCb', 'abC']);
  expect(await explored(nested, ['timer', 'T'])).toEqual(['Tab', 'aTb', 'abT']);
});

test.for(['timer', 'call'] as const)(
  'after a %s, its immediate comes before its timer',
  async (kind) =>
    expect(await explored([kind, 'x', ['timer', 'T'], ['immediate', 'i']])).toEqual(['xiT']),
);

test('an older timer may come before the immediate of a timer, but not of a completion', async () => {
  const older: Node = ['timer', 'T'];
  expect(await explored(['timer', 'x', ['immediate', 'i']], older)).toEqual(['xTi', 'xiT']);
  expect(await explored(['call', 'x', ['immediate', 'i']], older)).toEqual(['Txi', 'xiT']);
});

test('whatever order Node takes in a random program is among those explored', async () => {
  const kinds = fc.constantFrom('timer', 'immediate', 'call');
  // Each callback is started by an earlier one, or at the top.
  const shapes = fc.array(fc.tuple(kinds, fc.nat()), { minLength: 3, maxLength: 6 });
  for (const shape of fc.sample(shapes, { seed: 1, numRuns: 60 })) {
    const nodes: any[][] = [[]];
    for (const [index, [kind, parent]] of shape.entries()) {
      nodes[parent % nodes.length].push((nodes[index + 1] = [kind, String(index)]));
    }
    const orders = await explored(...nodes[0]);
    expect(orders, JSON.stringify(nodes[0])).toContain(await play(nodes[0], () => stat('.')));
  }
});
