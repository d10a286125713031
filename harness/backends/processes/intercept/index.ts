/** Puts a stand-in behind Node's own ways of reaching processes. */
import { syncBuiltinESMExports } from 'node:module';
import { UsageError } from '../../../core/errors.ts';
import { interceptedResources, Patches } from '../../../core/patches.ts';
import type { ProcessesApi } from '../api.ts';
import { CALLER_ID, RUNNER_ID } from '../kernel.ts';
import type { Roster } from '../roster.ts';
import { patchChildProcess } from './child-process.ts';
import { interception } from './current.ts';
import { patchFs } from './fs.ts';
import { patchKill } from './kill.ts';

/** Every `ChildProcess` makes one, whether or not it goes on to start anything. */
const CHILD_RESOURCE = 'PROCESSWRAP';

/** Returns the way to stop. */
export function interceptNode(api: ProcessesApi, roster: Roster): () => void {
  if (interception.current) {
    throw new UsageError(
      'Another process table stands behind process.kill. That is global, so tests that call ' +
        'intercept() cannot be concurrent.',
    );
  }
  const patches = new Patches();
  const callerPid = roster.byId(CALLER_ID).pid;
  patchKill(patches);
  patchFs(patches);
  patchChildProcess(patches);
  patches.replace(process, 'pid', () => callerPid);
  // Node's own `ppid` takes no new value, so the property has to go first.
  const { ppid } = process;
  Reflect.deleteProperty(process, 'ppid');
  Object.assign(process, { ppid });
  patches.replace(process, 'ppid', () => roster.byId(RUNNER_ID).pid);
  syncBuiltinESMExports();
  interceptedResources.add(CHILD_RESOURCE);
  interception.current = {
    api,
    callerPid,
    stdoutOf: (pid) => roster.byPid(pid)?.spec.stdout ?? '',
    files: new Map(),
  };
  return () => {
    interception.current = undefined;
    interceptedResources.delete(CHILD_RESOURCE);
    patches.restore();
    syncBuiltinESMExports();
  };
}
