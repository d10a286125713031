/**
 * What the fake and real NIXL must agree on. Which error code a failure gets varies with NIXL's
 * version, so only success, in progress and error are compared.
 */
import './transfer/agents.ts';
import './transfer/requests.ts';
import './transfer/prepared-lists.ts';
import './transfer/in-flight.ts';
import './transfer/misuse.ts';
import './transfer/faults.ts';
import './transfer/vram.ts';
import './transfer/limits.ts';
