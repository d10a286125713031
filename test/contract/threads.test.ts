/** What Node's worker threads do. It runs on the fake, and in hardware mode on real threads. */
import { describe } from 'vitest';
import { faults } from './threads/faults.ts';
import { lifecycle } from './threads/lifecycle.ts';
import { messages } from './threads/messages.ts';
import { ports } from './threads/ports.ts';
import { scripts } from './threads/scripts.ts';

describe('scripts', scripts);
describe('lifecycle', lifecycle);
describe('messages', messages);
describe('ports', ports);
describe('faults', faults);
