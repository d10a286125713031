import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig(({ mode }) => {
  const hardware = mode === 'hardware';
  // `test:hardware` runs the adapters' tests, so `npm test` repeats them only when it is asked to.
  const skipsNative =
    !hardware &&
    process.env['STUNTRIG_TEST_SLOW'] !== '1' &&
    !process.argv.some((word) => word.includes('test/native'));
  return {
    resolve: {
      alias: [
        { find: /^stuntrig$/, replacement: source('harness/index.ts') },
        { find: /^stuntrig\/backend$/, replacement: source('harness/backend.ts') },
        { find: /^stuntrig\/vitest$/, replacement: source('harness/vitest/index.ts') },
        { find: /^stuntrig\/vitest\/config$/, replacement: source('harness/vitest/config.ts') },
      ],
    },
    test: {
      // Native libraries keep process-wide state, so each file gets a process of its own.
      pool: 'forks',
      // Vitest would leave a core free, which on two cores doubles the time.
      ...(hardware ? {} : { maxWorkers: '100%' }),
      include: hardware
        ? ['test/{contract,native}/**/*.test.ts', 'examples/**/*.test.ts']
        : ['test/**/*.test.ts', 'examples/**/*.test.ts'],
      exclude: ['**/node_modules/**', '**/fixtures/**', ...(skipsNative ? ['test/native/**'] : [])],
      env: hardware ? { STUNTRIG_MODE: 'hardware' } : {},
      testTimeout: 60_000,
      hookTimeout: 60_000,
    },
  };
});
