import type { Binding, Context, Model } from './binding.ts';

const IDLE_MS = 300_000;

interface Loaded {
  readonly model: Model;
  readonly context: Context;
}

/** Loads its model on the first request, and unloads it after five minutes with none. */
export class Engine {
  readonly #binding: Binding;
  #loading: Promise<Loaded> | undefined;
  #loaded: Loaded | undefined;
  #running = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(binding: Binding) {
    this.#binding = binding;
  }

  async ask(prompt: string): Promise<number[]> {
    clearTimeout(this.#idleTimer);
    this.#running++;
    try {
      const { context } = await (this.#loading ??= this.#load());
      return await this.#binding.decode(context, prompt);
    } finally {
      this.#running--;
      if (this.#running === 0) this.#idleTimer = setTimeout(() => this.unload(), IDLE_MS).unref();
    }
  }

  /** Frees the model. No request may be running. */
  unload(): void {
    clearTimeout(this.#idleTimer);
    const loaded = this.#loaded;
    if (loaded === undefined) return;
    this.#loading = this.#loaded = undefined;
    this.#binding.freeContext(loaded.context);
    this.#binding.freeModel(loaded.model);
  }

  async #load(): Promise<Loaded> {
    let model: Model | undefined;
    try {
      model = await this.#binding.loadModel('model.gguf');
      return (this.#loaded = { model, context: await this.#binding.newContext(model) });
    } catch (error) {
      this.#loading = undefined;
      if (model) this.#binding.freeModel(model);
      throw error;
    }
  }
}
