/**
 * V8's optimizing compilers change what is reachable, at moments that depend on the machine. A job
 * in the background holds the objects that it compiles for, and optimized code forgets a variable
 * after its last use. So collections can be repeated only while those compilers rest.
 */
import v8 from 'node:v8';
import vm from 'node:vm';

/** V8's default for the flag below. */
const USUAL_LIMIT_BYTES = 61_440;

let isPaused = false;

export function pauseOptimizer(): void {
  if (isPaused) return;
  isPaused = true;
  v8.setFlagsFromString('--max-optimized-bytecode-size=0');
  // Only an intrinsic can wait for the jobs that have begun.
  v8.setFlagsFromString('--allow-natives-syntax');
  vm.runInThisContext('%FinalizeOptimization()');
  if (!process.execArgv.includes('--allow-natives-syntax')) {
    v8.setFlagsFromString('--no-allow-natives-syntax');
  }
}

export function resumeOptimizer(): void {
  if (isPaused) v8.setFlagsFromString(`--max-optimized-bytecode-size=${USUAL_LIMIT_BYTES}`);
  isPaused = false;
}
