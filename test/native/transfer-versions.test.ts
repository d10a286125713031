/** NIXL in other versions than the one that `stuntrig setup` installs. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findInstalled } from '../../harness/hardware/installed.ts';
import {
  checkNixlVersion,
  NIXL_WHEEL,
  readNixlVersion,
} from '../../harness/backends/transfer/real/library.ts';
import { openRealEngine } from '../../harness/backends/transfer/real/index.ts';
import { Status } from '../../harness/backends/transfer/codes.ts';
import { connect, listOf, register } from '../backends/transfer/driver-suite.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

function locateOlderNixl() {
  const library = findInstalled(join('nixl-1.4.1', NIXL_WHEEL.library));
  if (library !== undefined) return library;
  throw new Error(
    'NIXL 1.4.1 is missing. Run `pip install --no-deps --target .stuntrig/nixl-1.4.1 nixl-cu12==1.4.1`.',
  );
}

function libraryOf(version: string) {
  const dir = scratchDir();
  writeFiles(dir, {
    'libnixl_capi.so': '',
    'libnixl_common.so': `\x000.1.0\0NIXL version: \0${version}\0 (git: \0`,
  });
  return join(dir, 'libnixl_capi.so');
}

test.for(['0.10.1', '1.2.0', '1.3.1'])(
  'NIXL %s is refused by name, before it is loaded',
  (version) => {
    expect(() => openRealEngine(libraryOf(version))).toThrow(
      `is NIXL ${version}, and stuntrig needs 1.3.2 or later`,
    );
  },
);

test.for(['1.3.2', '1.10.0', '2.0.0'])('NIXL %s is accepted', (version) => {
  expect(() => checkNixlVersion(libraryOf(version))).not.toThrow();
});

test.for(['killAgent', 'restartAgent', 'destroyAgent'] as const)(
  "NIXL 1.4.1 survives a peer's new range after %s",
  (end, { skip }) => {
    needs(skip, 'addon', locateOlderNixl);
    const { engine: driver, library } = openRealEngine(locateOlderNixl());
    expect(readNixlVersion(library)).toBe('1.4.1');
    const { a, b } = connect(driver);
    expect(driver.genNotif(a, 'b', Uint8Array.of(0))).toBe(Status.success);
    const known = driver.getLocalMD(b) as Uint8Array;
    register(driver, b, new Uint8Array(32));
    const wider = driver.getLocalMD(b) as Uint8Array;
    driver[end](b);
    expect(driver.loadRemoteMD(a, known)).toBe('b');
    expect(driver.loadRemoteMD(a, wider)).toBe(Status.backend);
    expect(driver.checkRemoteMD(a, 'b', listOf())).toBeLessThan(0);
    driver.close();
  },
);
