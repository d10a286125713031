/** Handles hold nothing: a side looks them up. Their classes name them in a heap snapshot. */

export class ChipHandle {
  readonly kind = 'chip';
}

export class ChipBuffer {
  readonly kind = 'buffer';
  readonly sizeBytes: number;

  constructor(sizeBytes: number) {
    this.sizeBytes = sizeBytes;
  }
}

export class ChipRun {
  readonly kind = 'run';
}

export class ChildHandle {
  readonly kind = 'child';
}

export type Chip = ChipHandle;
export type ChipChild = ChildHandle;
