/** Mistakes that a reclaim script can make, as edits to reclaim.sh. */
import type { Mutant } from 'stuntrig';

type Edit = readonly [name: string, find: string, replace: string];

/** These select or end the wrong processes even when no pid is reissued. */
const RULE: readonly Edit[] = [
  ['any root', 'names_root && ', ''],
  ['any marker', 'names_marker && ', ''],
  ['one root is dropped', ' /opt/ci/engines)', ')'],
  ['one marker is dropped', ' vllm.entrypoints)', ')'],
  ['a root is a bare prefix', '== "$root"/*', '== "$root"*'],
  ['the root must come first', 'for arg in "${args[@]}"', 'for arg in "${args[@]:0:1}"'],
  ['no TERM', 'kill -TERM "$pid"', ':'],
  ['no KILL', 'kill -KILL "$pid"', ':'],
  ['an empty cmdline counts as recycled', 'state=gone', 'state=recycled'],
  ['a zombie counts as alive', 'state=gone', '[[ -d /proc/$1 ]] && state=same || state=gone'],
  ['a newline splits the record', 'selected[pid]=$record', `selected[pid]=\${record%%\\\\n*}`],
  ['markers are patterns', '== *"$marker"*', '=~ $marker'],
  ['no scope', 'in_scope "$pid" && ', ''],
  ['it selects itself', '((pid == $$)) && continue', ''],
  ['it selects its parent', '((pid == PPID)) && continue', ''],
];

/** Only a reissued pid tells these from the original. */
const GUARDS: readonly Edit[] = [
  ['no check before TERM', 'still_ours "$pid" && kill -TERM', 'kill -TERM'],
  ['no check before KILL', 'still_ours "$pid" && kill -KILL', 'kill -KILL'],
  ['the check asks only if the pid is alive', '$record == "${selected[$1]}"', '-n $record'],
];

function mutantsOf(edits: readonly Edit[], kind: string): Mutant<string>[] {
  return edits.map(([name, find, replace]) => ({ name, kind, find, replace }));
}

export const ruleMutants: Mutant<string>[] = mutantsOf(RULE, 'assertion');
export const guardMutants: Mutant<string>[] = mutantsOf(GUARDS, 'wrong-process');
