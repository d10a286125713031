/** The numbers of the fake's ABI, each a position in its list. assembly/session/codes.ts has a copy. */

// prettier-ignore
export const CODES = {
  HostFault: ['none', 'failed', 'crashes', 'closesStdin', 'brokenLine', 'hangs', 'late'],
  Reply: ['echo', 'text', 'result', 'throws'],
  Wait: ['none', 'startMs', 'invokeMs', 'stopMs', 'graceMs'],
  Notice: ['answer', 'timer'],
  Ending: [
    'done', 'scripted', 'alreadyStopped', 'foundCrashed', 'adapterFailed', 'runtimeFailed',
    'hostCrashed', 'hostTimeout', 'protocolError', 'hostUnavailable',
  ],
} as const;

export type Ending = (typeof CODES.Ending)[number];
