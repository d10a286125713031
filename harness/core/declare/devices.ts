/** What a real side tells the rig about the devices that it needs. */

/** What stands behind a device number, and is the same in every process. */
export interface Card {
  /** In any usual spelling, such as `GPU-8f3a…`. */
  readonly uuid?: string | undefined;
  /** As `0000:3b:00.0`. */
  readonly pciAddress?: string | undefined;
  /** The numbers that other processes may have for it. The first is the one with nothing hidden. */
  readonly otherNumbers?: readonly number[] | undefined;
}

/** What the device pool needs from a driver. It is used after the side that gave it has closed. */
export interface DeviceDriver {
  /** For messages, such as the name of its library. */
  readonly name: string;
  /** Every device that the driver has. */
  readonly devices: readonly number[];
  /** What names the device in every process. Without it, locks go by the device's number. */
  card?(device: number): Card | undefined;
  /** The driver's own figure in bytes, or `undefined` if it has none. */
  memoryInUse?(device: number): number | undefined | Promise<number | undefined>;
  /** Tries the device with a new context, and throws if the card is unfit for later tests. */
  recover?(device: number): void | Promise<void>;
}
