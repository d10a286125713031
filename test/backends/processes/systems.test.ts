/** What interception translates on macOS and Windows, given those systems' tables. */
import { posix, win32 } from 'node:path';
import { expect, test } from 'vitest';
import { ProcessError } from '../../../harness/backends/processes/error.ts';
import { Errno } from '../../../harness/backends/processes/codes.ts';
import { linuxSignal, uvErrno } from '../../../harness/backends/processes/intercept/kill.ts';
import { textOf } from '../../../harness/backends/processes/intercept/procfs.ts';

test.for([
  ['ESRCH', -4040],
  ['EAGAIN', -35],
] as const)('%s gets the number %i where libuv has that', ([code, errno]) => {
  const errors = new Map([[errno, [code, ''] as const]]);
  expect(uvErrno(new ProcessError('kill', Errno[code]), errors)).toBe(errno);
});

test("a signal goes by its name on the caller's system", () => {
  const macOs = { SIGSTOP: 17, SIGCONT: 19 };
  expect([17, 19, 0].map((it) => linuxSignal(it, macOs))).toEqual(['SIGSTOP', 'SIGCONT', 0]);
});

test.for([posix, win32])('a path in /proc may be joined with $sep', (style) => {
  expect(textOf(style.join('/proc', '7', 'stat'), style.sep)).toBe('/proc/7/stat');
});
