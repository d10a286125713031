/** What the fake and real NIXL must agree on. Only errors.ts depends on NIXL's version throughout. */
import './transfer/agents.ts';
import './transfer/requests.ts';
import './transfer/prepared-lists.ts';
import './transfer/in-flight.ts';
import './transfer/misuse.ts';
import './transfer/strict.ts';
import './transfer/faults.ts';
import './transfer/vram.ts';
import './transfer/limits.ts';
import './transfer/errors.ts';
import './transfer/descriptors.ts';
import './transfer/queries.ts';
import './transfer/files.ts';
