/** `npm start`: the bug, the kit's report on it, then the fix passing. */
import { checkMutants, createRig } from 'stuntrig';
import * as host from './agent.ts';
import { MUTANTS, WRONG_OWNER } from './mutants.ts';
import { refusedInFinalizer } from './scenarios.ts';

console.log(`1. The bug

When NIXL refuses to release a collected request, the request is queued on its owner, which
retries at close. In a copy of examples/deferred-release/agent.ts the owner is the wrong object:

  - ${WRONG_OWNER.find}...)
  + ${WRONG_OWNER.replace}...)

The finalizer swallows the error, and nothing shows until a release is refused. So refuse one:

  transfer.fail('releaseXferReq', { fault: 'refused' });

2. The kit's report
`);
const [bug] = await checkMutants({ ...MUTANTS, mutants: [WRONG_OWNER] });
console.log(`\n${bug!.report}\n\n3. The fix: the same scenario on agent.ts as it is\n`);

const rig = createRig();
try {
  await refusedInFinalizer(host, rig);
} finally {
  await rig.close();
}
console.log(
  `Passed in ${rig.mode} mode: the refused request was released at close, and nothing leaked.`,
);
if (rig.mode === 'fake') {
  console.log(
    "\nOn NVIDIA's real NIXL: npm run setup:hardware && STUNTRIG_MODE=hardware npm start",
  );
}
