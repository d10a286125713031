import { UsageError } from '../../support/errors.ts';

/** There is no sandbox on this machine. The message gives the cause and the remedy. */
export class SandboxUnavailable extends UsageError {
  override readonly name = 'SandboxUnavailable';
}
