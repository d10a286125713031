/**
 * An echo agent, served by NVIDIA's own host library. It needs no model and no network.
 * It keeps each runtime id's history in a file, and obeys a test's `script` and `alias`.
 */
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serve } from 'nemo-fabric-adapters-common';

/**
 * @param {string} baseDir
 * @param {string} id Any text, so it cannot be a file's name.
 * @returns {string}
 */
function fileOf(baseDir, id) {
  return join(baseDir, `${createHash('sha256').update(JSON.stringify(id)).digest('hex')}.jsonl`);
}

class EchoRuntime {
  #history = '';

  async start({ baseDir, config, runtimeContext: { runtime_id: givenId } }) {
    const aliases = new Map(config.extensions?.stuntrig?.aliases);
    let id = givenId;
    while (aliases.has(id)) id = aliases.get(id);

    mkdirSync(baseDir, { recursive: true });
    this.#history = fileOf(baseDir, id);
    if (!existsSync(this.#history)) writeFileSync(this.#history, '');
  }

  async invoke({ input, extensions }) {
    const reply = extensions?.stuntrig?.reply ?? {};
    if ('result' in reply) return reply.result;
    if ('throws' in reply) {
      // `serve` keeps an adapter's error out of the reply, so stderr is the only place for it.
      console.error(reply.throws);
      throw new Error(reply.throws);
    }
    const response =
      reply.text ?? `echo: ${typeof input === 'string' ? input : JSON.stringify(input)}`;
    const turn = [
      { role: 'user', content: input },
      { role: 'assistant', content: response },
    ];
    appendFileSync(this.#history, `${JSON.stringify(turn)}\n`);
    const lines = readFileSync(this.#history, 'utf8').split('\n').slice(0, -1);
    const messages = lines.flatMap((line) => JSON.parse(line));
    return { status: 'succeeded', output: { response, messages } };
  }

  async stop() {}
}

await serve(() => new EchoRuntime());
