/** A private field on any object. It is hidden as a `WeakMap` entry is, and far quicker. */
export interface HiddenField<Value> {
  put<T extends object>(target: T, value: Value): T;
  of(this: void, target: unknown): Value | undefined;
}

/** A constructor that returns its argument lets a subclass add its fields to that. */
// oxlint-disable-next-line typescript/no-extraneous-class
class Given {
  constructor(target: object) {
    return target;
  }
}

export function hiddenField<Value>(): HiddenField<Value> {
  return class Field extends Given {
    #value: Value | undefined;

    static put<T extends object>(target: T, value: Value): T {
      new Field(target).#value = value;
      return target;
    }

    static of(this: void, target: unknown): Value | undefined {
      const isObject = typeof target === 'object' && target !== null;
      return isObject && #value in target ? target.#value : undefined;
    }
  };
}
