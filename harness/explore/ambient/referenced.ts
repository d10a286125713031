/** Whether a timer or an immediate would keep the process alive, under Node's own names. */
export abstract class Referenced {
  #referenced = true;

  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }
}
