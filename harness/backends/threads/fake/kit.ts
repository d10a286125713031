/** The kit's isolates, which load with the fake. */
import { type Isolates, loadIsolates } from '../../../backend.ts';

export const isolates: Isolates = await loadIsolates();
