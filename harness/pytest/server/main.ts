/** The process that a client starts. Its arguments are the descriptors of the two pipes. */
import { writeSync } from 'node:fs';
import { inspect } from 'node:util';
import { RemoteClient } from './client.ts';
import { Server } from './server.ts';
import { Wire } from './wire.ts';

const STDERR = 2;
const parent = process.ppid;

function clientLost(): never {
  try {
    writeSync(STDERR, `stuntrig: the test process (pid ${parent}) has died, so its server ends.\n`);
  } finally {
    process.exit(1);
  }
}

const wire = new Wire(Number(process.argv[2]), Number(process.argv[3]), clientLost);

// A search takes its own runs' errors before this is called.
process.on('uncaughtException', (error) => {
  wire.write({ fatal: inspect(error) });
  process.exit(1);
});

await new Server(new RemoteClient(wire)).run();
