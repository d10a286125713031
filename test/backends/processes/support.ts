import { ProcessError } from 'stuntrig';

/** The code of the error that the call throws, or `ok`. */
export function codeOf(call: () => unknown): string {
  try {
    call();
    return 'ok';
  } catch (error) {
    if (error instanceof ProcessError) return error.code;
    throw error;
  }
}

export const ENGINE = ['/srv/e2e/llama-server', '--port', '1'];
