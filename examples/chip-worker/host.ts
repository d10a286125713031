/** The code under test. A mutant replaces one of these modules. */
export { Children, Overdue } from './children.ts';
export { DirectChip } from './direct.ts';
export { ChildDied, Mailbox } from './mailbox.ts';
export { Worker, WrongState } from './worker.ts';
