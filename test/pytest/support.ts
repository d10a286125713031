import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { PYTHON } from '../support/prerequisites.ts';

export const PYTHON_DIR = join(PACKAGE_DIR, 'harness', 'pytest');

const isInherited = ([name]: [string, unknown]): boolean =>
  name.startsWith('STUNTRIG_TEST_') || !/^(VITEST|STUNTRIG|PYTEST|PYTHONPATH)/.test(name);

/** With none of the settings of the run that the test is in. */
export const CLEAN_ENV = {
  ...Object.fromEntries(Object.entries(process.env).filter(isInherited)),
  NO_COLOR: '1',
};

/** Makes Python use the package's source, with the server that `npm run build` has put there. */
export const SOURCE_ENV = {
  ...CLEAN_ENV,
  PYTHONPATH: join(PYTHON_DIR, 'src'),
  PYTEST_PLUGINS: 'stuntrig.plugin',
  PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1',
};

/** The same, on the side that this run is for. */
export const MODE_ENV = { ...SOURCE_ENV, STUNTRIG_MODE: process.env['STUNTRIG_MODE'] ?? 'fake' };

export const PYTEST = [PYTHON, '-m', 'pytest', '-q', '--tb=short'];

export function run(
  [program, ...args]: string[],
  cwd: string,
  env: NodeJS.ProcessEnv = SOURCE_ENV,
): Promise<{ hasPassed: boolean; output: string }> {
  return new Promise((resolve) => {
    execFile(program!, args, { cwd, env, timeout: 540_000 }, (error, out, err) =>
      resolve({ hasPassed: error === null, output: out + err }),
    );
  });
}
