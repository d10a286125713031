/** The stored tokens of version 2 were made from this scenario. Never edit it. */
import { setImmediate as immediate, setTimeout as sleep } from 'node:timers/promises';
import type { Scenario } from 'stuntrig';
import { stored } from './stored-scenario.ts';

/** To the choices of version 1 it adds slow calls, jumps of the clock, loops and opt-in faults. */
export const storedWithTime: Scenario = async (rig) => {
  const log: unknown[] = [];
  const { api } = rig.resource('lease');
  const startMs = Date.now();
  let beats = 0;
  const heart = setInterval(() => beats++, 10);
  await rig.concurrently({
    async holder() {
      const lease = await rig.withoutFaults(api.create);
      for (const call of [api.use, api.destroy]) {
        await call(lease).catch(() => log.push('fault'));
        log.push(`${Date.now() - startMs}ms`);
      }
    },
    async waiter() {
      await Promise.all([immediate(), immediate()]);
      await sleep(20);
      log.push(`beats${beats}`);
    },
  });
  clearInterval(heart);
  await Promise.resolve(stored(rig)).catch((error: Error) => log.push(error.message));
  throw new Error(log.join(' '));
};
