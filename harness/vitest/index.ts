export { type Fixtures, test } from './fixtures.ts';
export { expect } from './matchers.ts';
