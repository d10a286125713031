/** The shape of an inference library's Node binding. A real project has this from its addon. */
export interface Model {
  readonly path: string;
}

export interface Context {
  readonly sizeTokens: number;
}

export interface Binding {
  loadModel(path: string): Promise<Model>;
  newContext(model: Model): Promise<Context>;
  decode(context: Context, prompt: string): Promise<number[]>;
  freeContext(context: Context): void;
  freeModel(model: Model): void;
}
