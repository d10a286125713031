/** Brings the named imports of Node's modules into line with what has been patched on them. */
import { syncBuiltinESMExports } from 'node:module';
import { UsageError } from '../../support/errors.ts';

interface ModuleCopy {
  readonly status: string;
  readonly namespace: { readonly default: Record<string, unknown> };
  setExport(name: string, value: unknown): void;
}

/** Vitest's `vmThreads` and `vmForks` pools give each test file its own copy of those exports. */
interface VmPool {
  readonly externalModulesExecutor?: { cjs?: { moduleCache?: Map<string, ModuleCopy> } };
}

const PATCHED_MODULES = /^(?:node:)?(?:timers|timers\/promises|crypto|os|process)$/;

/** Returns the way to do it. It throws at once if that cannot be done, before anything is patched. */
export function builtinExportsSyncer(): () => void {
  const pool = Reflect.get(globalThis, '__vitest_vm_context__') as VmPool | undefined;
  if (pool === undefined) return syncBuiltinESMExports;
  const copies = pool.externalModulesExecutor?.cjs?.moduleCache;
  if (copies === undefined) {
    throw new UsageError(
      'The virtual clock does not work in the vmThreads and vmForks pools of this version of ' +
        'Vitest. Use the forks or the threads pool.',
    );
  }
  return () => {
    for (const [name, copy] of copies) {
      if (!PATCHED_MODULES.test(name) || copy.status !== 'evaluated') continue;
      const { namespace } = copy;
      for (const key of Object.keys(namespace)) {
        const { value } = Object.getOwnPropertyDescriptor(namespace.default, key) ?? {};
        if (typeof value === 'function') copy.setExport(key, value);
      }
    }
  };
}
