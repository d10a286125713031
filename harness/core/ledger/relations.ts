/** How handles depend on one another, and on the calls that are pending on them. */
import type { Op } from '../declare/backend.ts';
import type { Handle } from './handles.ts';

/** Whether it is released with its parent. */
export function isOwned(handle: Handle): boolean {
  return handle.parent !== undefined && handle.declared.closesWithParent === true;
}

/** The handle and all that are released with it. */
export function withOwned(handle: Handle): Handle[] {
  const family = [handle];
  for (const member of family) {
    for (const it of member.dependents ?? []) {
      if (it.parent === member && isOwned(it)) family.push(it);
    }
  }
  return family;
}

/** The handle whose release, done or begun, ends this one: itself, or a parent that owns it. */
export function goneWith(handle: Handle): Handle | undefined {
  if (handle.state !== 'live') return handle;
  return isOwned(handle) ? goneWith(handle.parent!) : undefined;
}

/** The handle that this one's value stands for by now. */
export function heirOf(handle: Handle): Handle {
  return handle.successor ? heirOf(handle.successor) : handle;
}

export function support(handle: Handle, needed: Handle): void {
  if (needed === handle || needed.state === 'released') return;
  handle.supports.push(needed);
  (needed.dependents ??= new Set()).add(handle);
}

/** What a release is declared to do to a pending call of that operation. */
export function fateOf({ name }: Op, { declared }: Op): 'cancels' | 'drains' | undefined {
  const fates = ['cancels', 'drains'] as const;
  return (
    fates.find((fate) => typeof declared[fate] === 'object' && declared[fate].includes(name)) ??
    fates.find((fate) => declared[fate] === true)
  );
}

/** Whether the child must be gone before `release` may free what the child needs. */
export function blocks(child: Handle, release: Op): boolean {
  if (child.state === 'releasing' && release.declared.drains) return false;
  if (!child.isEnded && !child.declared.collected) return true;
  // One that needs no release is in the way only while a call is at work on it.
  return child.users.some(({ op }) => (!child.isEnded || op.opensThis) && !fateOf(op, release));
}
