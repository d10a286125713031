import { expect, test } from 'stuntrig/vitest';
import { ENGINE } from '../../backends/processes/support.ts';

test('CONT discards the stops that wait', ({ processes: { api, start } }) => {
  const engine = start(ENGINE);
  for (const signal of ['SIGSTOP', 'SIGSTOP', 'SIGCONT'] as const) api.kill(engine.pid, signal);
  expect(api.stat(engine.pid).state).not.toBe('T');
  expect(engine.signals).toEqual(['SIGSTOP', 'SIGCONT']);
});
