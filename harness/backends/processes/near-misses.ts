/**
 * Command lines of strangers that a loose test of identity takes for a given process. Each is
 * plainly another program, and none lies in the original's folder or has its name as a whole
 * argument, since a sound rule may rest on either.
 */
import { programName } from './arguments.ts';

/** These run anybody's code, so it is the script or the module that says who a process is. */
const INTERPRETER = /^(?:python|pypy|node|nodejs|bun|deno|ruby|perl|java|bash|dash|sh)[\d.]*$/;

export function nearMisses(argv: readonly string[]): (readonly string[])[] {
  const isInterpreted = INTERPRETER.test(programName(argv));
  const script = isInterpreted ? argv.slice(1).find((it) => /^[^-\s]\S*$/.test(it)) : undefined;
  const path = script ?? argv[0]!;
  const name = programName([path]);
  const longer = `${path.includes('/') ? '/usr/local/bin/' : ''}${name}-exporter`;
  return [
    ['tail', '-f', `/var/log/${path.replace(/^[./]+/, '')}.log`],
    script === undefined ? [longer] : [programName(argv), longer],
    ['journalctl', '--follow', `--unit=${name}`],
  ];
}
