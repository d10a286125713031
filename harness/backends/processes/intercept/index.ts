/** Puts a stand-in behind Node's own ways of reaching processes. */
import { syncBuiltinESMExports } from 'node:module';
import { interceptedResources, interceptFs, Patches, UsageError } from '../../../backend.ts';
import type { ProcessesApi } from '../api.ts';
import { CALLER_ID, RUNNER_ID } from '../codes.ts';
import type { ProcessesInternals } from '../internals.ts';
import { patchChildProcess } from './child-process.ts';
import { interception } from './current.ts';
import { ProcServer } from './fs.ts';
import { patchKill } from './kill.ts';
import { births } from './proc-entries.ts';

/** Every `ChildProcess` makes one, whether or not it goes on to start anything. */
const CHILD_RESOURCE = 'PROCESSWRAP';

/** Returns the way to stop. */
export function interceptNode(api: ProcessesApi, internals: ProcessesInternals): () => void {
  if (interception.current) {
    throw new UsageError(
      'Another process table stands behind process.kill. That is global, so tests that call ' +
        'intercept() cannot be concurrent.',
    );
  }
  const { decoys } = internals;
  const patches = new Patches();
  const callerPid = decoys.byId(CALLER_ID).pid;
  patchKill(patches);
  patchChildProcess(patches);
  patches.replace(process, 'pid', () => callerPid);
  // Node's own `ppid` takes no new value, so the property has to go first.
  const { ppid } = process;
  Reflect.deleteProperty(process, 'ppid');
  Object.assign(process, { ppid });
  patches.replace(process, 'ppid', () => decoys.byId(RUNNER_ID).pid);
  syncBuiltinESMExports();
  interceptedResources.add(CHILD_RESOURCE);
  interception.current = {
    api,
    callerPid,
    forking: internals,
    adopt(pid) {
      const child = decoys.byPid(pid)!;
      internals.endings?.reapedByNode.add(child);
      return {
        stdout: child.spec.stdout ?? '',
        closePipes: (close) => internals.closePipes(child, close),
      };
    },
    noteListeners: () => internals.context.noteListeners(),
    birthOf: births(internals),
  };
  const stopServing = interceptFs(new ProcServer(interception.current));
  return () => {
    stopServing();
    interception.current = undefined;
    interceptedResources.delete(CHILD_RESOURCE);
    patches.restore();
    syncBuiltinESMExports();
  };
}
