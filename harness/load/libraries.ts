/** The libraries behind the loader. They load on first use, and at once, so that no run waits. */
import { createRequire } from 'node:module';
import type * as Acorn from 'acorn';
import type * as Walk from 'acorn-walk';
import type * as Resolver from 'oxc-resolver';
import type * as Transform from 'oxc-transform';

/** Node's own `require`, for what all rigs share. */
export const hostRequire: NodeJS.Require = createRequire(import.meta.url);

export const acorn = (): typeof Acorn => hostRequire('acorn') as typeof Acorn;
export const walker = (): typeof Walk => hostRequire('acorn-walk') as typeof Walk;
export const resolver = (): typeof Resolver => hostRequire('oxc-resolver') as typeof Resolver;
export const transformer = (): typeof Transform => hostRequire('oxc-transform') as typeof Transform;
