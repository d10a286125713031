import { expect, test } from 'vitest';
import { needs, PYTHON } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';
import { run } from './support.ts';

const TESTS = `
import pytest
import stuntrig

def failing(message):
    def scenario(rig):
        rig.concurrently({"a": lambda: None, "b": lambda: None})
        raise RuntimeError(message)
    return scenario

def test_canary():
    assert stuntrig.check(failing("as it should")).failure

@pytest.mark.xfail
def test_known(explore):
    explore(failing("a known bug"))

def test_broken(explore):
    explore(failing("a real bug"))
`;

test('a soak under pytest lists a failure once, with commands for Python', async ({ skip }) => {
  needs(skip, 'python');
  const dir = scratchDir();
  writeFiles(dir, { 'test_it.py': TESTS });
  const soak = [PYTHON, '-m', 'stuntrig', 'soak', '--time', '1ms', '--jobs', '1', '--'];
  const { hasPassed, output } = await run(
    [...soak, PYTHON, '-m', 'pytest', '--stuntrig', '--tb=no', '-rN'],
    dir,
  );
  expect(hasPassed).toBe(false);
  expect(output).toMatch(/^Soak: 1 distinct failure\..*\n1\. .*a real bug$/m);
  expect(output).toMatch(/STUNTRIG_REPLAY=\S+ \S+ -m pytest --stuntrig test_it.py::test_broken/);
  expect(output).toMatch(/^Trace: \S+ -m stuntrig view /m);
});

const CLOSED_TERMINAL = `
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    soak = "-m stuntrig soak --time 1h --jobs 1 --out out --".split()
    os.execv(sys.executable, [sys.executable, *soak, "trap '' INT; sleep 60"])
while b"Soaking" not in os.read(terminal, 999):
    pass
os.close(terminal)
os.waitpid(pid, 0)
print(open("out/summary.md").read())
`;

test('a soak whose terminal closes still writes its summary', async ({ skip }) => {
  needs(skip, 'python');
  const { output } = await run([PYTHON, '-c', CLOSED_TERMINAL], scratchDir());
  expect(output).toContain('It was interrupted.');
});
