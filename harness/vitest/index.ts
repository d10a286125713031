export { type Fixtures, test } from './fixtures.ts';
export { expect } from './matchers.ts';
export { type Marks, marks } from './marks.ts';
