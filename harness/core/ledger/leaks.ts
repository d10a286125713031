import type { Evidence } from '../findings.ts';
import type { Handle, HandleTable } from './handles.ts';
import type { Ledger } from './ledger.ts';
import { isOwned } from './relations.ts';

export function recordLeaks(table: HandleTable, ledger: Ledger, strict: boolean): void {
  for (const handle of table.unreleased) {
    const { collected } = handle.declared;
    const isCollected = collected === 'wasteful' ? !strict : collected;
    if (isCollected || isExcused(handle) || isOwned(handle)) continue;
    const evidence: Evidence[] = [{ role: 'opened', origin: handle.opened }];
    let message = `${handle.name} was never released`;
    if (handle.state === 'releasing') {
      message = `the release of ${handle.name} never finished`;
      evidence.push({ role: 'pending', origin: handle.released! });
    } else if (handle.kept) {
      message = `${handle.name} survived a failed release, and was never released again`;
      evidence.push({ role: 'failed', origin: handle.kept.origin, note: handle.kept.reason });
    }
    const subject = { handles: [handle.name], ops: [handle.opener] };
    ledger.record('leak', message, evidence, undefined, subject);
  }
}

/** What a handle needs cannot be freed before it, so a refused release excuses those too. */
function isExcused(handle: Handle): boolean {
  return handle.excused || [...(handle.dependents ?? [])].some(isExcused);
}
