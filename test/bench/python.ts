/** The bridge to Python. python.py measures, since the calls start there. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { SOURCE_ENV } from '../pytest/support.ts';
import { PYTHON } from '../support/prerequisites.ts';

export async function run(): Promise<void> {
  const script = join(import.meta.dirname, 'python.py');
  execFileSync(PYTHON, [script], { env: SOURCE_ENV, stdio: 'inherit' });
}
