/**
 * Finds the line of an escape that started nothing which `watchEscapes` can see. It takes a stack
 * for every promise, so it is only for one repeat of a run that has failed.
 */
import { createHook } from 'node:async_hooks';
import type { Finding } from '../../core/findings.ts';
import { captureStack, type Site, siteIn } from '../../support/call-site.ts';

/** The frames through which Node and Vitest carry out an `import()`. */
const IMPORTING = /importModuleDynamically|dynamicRequest|__vite_ssr_dynamic_import__/;
const STACK_LIMIT = 5000;

export class WakeFinder {
  /** The line of the first `import()`. */
  imported: Site | undefined;
  /** The promises that the user's code made and that have not settled, oldest first. */
  readonly #pending = new Map<number, { readonly site: Site; readonly imports: boolean }>();
  #woken: Site | undefined;
  #immediate: Site | undefined;
  #stacks = 0;

  get isImporting(): boolean {
    return [...this.#pending.values()].some((it) => it.imports);
  }

  /** A module loads only once, so the repeat of an `import()` may not have to be woken. */
  get evidence(): Finding['evidence'] {
    const started = this.imported ?? this.#immediate;
    const site = this.#woken ?? started ?? [...this.#pending.values()].at(-1)?.site;
    const role = !this.#woken && started ? 'started' : 'awaited';
    return site ? [{ role, origin: { site } }] : [];
  }

  /** Returns the way to stop. */
  watch(isOurs: () => boolean): () => void {
    const hook = createHook({
      init: (id, type) => {
        if ((type !== 'PROMISE' && type !== 'Immediate') || !isOurs()) return;
        const stack = ++this.#stacks > STACK_LIMIT ? '' : captureStack();
        const site = siteIn(stack);
        if (site === undefined) return;
        const imports = IMPORTING.test(stack);
        if (imports) this.imported ??= site;
        if (type === 'Immediate') this.#immediate = site;
        else this.#pending.set(id, { site, imports });
      },
      promiseResolve: (id) => {
        if (!isOurs()) this.#woken ??= this.#pending.get(id)?.site;
        this.#pending.delete(id);
      },
    }).enable();
    return () => void hook.disable();
  }
}
