import type { TestContext } from 'vitest';
import { TestTraces } from '../report/trace/test-traces.ts';
import { withoutStacks } from './without-stacks.ts';

type TraceContext = Pick<TestContext, 'task' | 'onTestFinished' | 'onTestFailed'>;

/** If the test fails with one of the kit's failures, writes its trace and names the file. */
export function traceFailures({ task, onTestFinished, onTestFailed }: TraceContext): void {
  if (task.fails) return;
  const traces = new TestTraces();
  // The errors of earlier attempts stay in the list, and have their traces already.
  const earlier = task.result?.errors?.length ?? 0;
  // These hooks run last first, so this one runs after the rig has closed.
  withoutStacks(() => {
    onTestFinished(traces.stop, 0);
    onTestFailed(() => {
      traces.nameIn(task.result?.errors?.slice(earlier) ?? [], {
        file: task.file.filepath,
        test: task.fullTestName,
        id: `${task.id} ${earlier}`,
      });
    }, 0);
  });
}
