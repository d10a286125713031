/** What the fake and a real driver must agree on, error codes included. */
import './chip/lifecycle.ts';
import './chip/memory.ts';
import './chip/runs.ts';
import './chip/commands.ts';
import './chip/mailbox.ts';
import './chip/faults.ts';
import './chip/devices.ts';
import './chip/spent-process.ts';
