/** The kit's isolates, which load with either side. */
import { type Isolates, loadIsolates } from '../../../backend.ts';

export const isolates: Isolates = await loadIsolates();
