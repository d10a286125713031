import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig(({ mode }) => {
  const hardware = mode === 'hardware';
  return {
    resolve: {
      alias: [
        { find: /^stuntrig$/, replacement: source('harness/index.ts') },
        { find: /^stuntrig\/vitest$/, replacement: source('harness/vitest/index.ts') },
        { find: /^stuntrig\/vitest\/config$/, replacement: source('harness/vitest/config.ts') },
      ],
    },
    test: {
      // Native libraries keep process-wide state, so each file gets a process of its own.
      pool: 'forks',
      include: hardware
        ? ['test/{contract,native}/**/*.test.ts', 'examples/**/*.test.ts']
        : ['test/**/*.test.ts', 'examples/**/*.test.ts'],
      exclude: ['**/node_modules/**', '**/fixtures/**'],
      env: hardware ? { STUNTRIG_MODE: 'hardware' } : {},
      testTimeout: 60_000,
      hookTimeout: 60_000,
    },
  };
});
