/** `npm test` is the quick tier. The long tests run too with `STUNTRIG_TEST_SLOW=1`, and on hardware. */
export const IS_SLOW_TIER =
  process.env['STUNTRIG_TEST_SLOW'] === '1' || process.env['STUNTRIG_MODE'] === 'hardware';

/** How often a test repeats itself. */
export const repeats = (quick: number, slow: number): number => (IS_SLOW_TIER ? slow : quick);

/** Skips a long test outside the slow tier. */
export function slowTier(skip: (note: string) => void): void {
  if (!IS_SLOW_TIER) skip('This test is long. Set STUNTRIG_TEST_SLOW=1 to run it.');
}
