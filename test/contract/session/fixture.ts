import { expect, test as base } from 'stuntrig/vitest';

/** Every test must end its hosts, before the rig would. */
export const test = base.extend<{ noHostIsLeft: undefined }>({
  noHostIsLeft: [
    async ({ sessions }, use) => {
      await use(undefined);
      expect.soft(sessions.runningHosts()).toBe(0);
    },
    { auto: true },
  ],
});
