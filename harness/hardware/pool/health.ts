/** What is done to a real device between one test and the next. A card is never reset. */
import type { DeviceDriver } from '../../core/declare/devices.ts';
import { messageOf } from '../../support/errors.ts';
import { realNowMs, realSetTimeout, settlesWithin } from '../../support/real-time.ts';
import { sizeText } from '../../support/text.ts';

/** A driver frees the memory of a child that has just exited in its own time. */
const SETTLE_MS = 1000;
const SETTLE_POLL_MS = 20;
/** A fresh process has to start the driver, which takes seconds on a host with many cards. */
const RECOVERY_LIMIT_MS = 15_000;

/** A driver's memory figures from before the test, by device. */
export type Baseline = ReadonlyMap<number, number>;

export async function measure(driver: DeviceDriver, devices: readonly number[]): Promise<Baseline> {
  const baseline = new Map<number, number>();
  for (const device of devices) {
    const bytes = await driver.memoryInUse?.(device);
    if (bytes !== undefined) baseline.set(device, bytes);
  }
  return baseline;
}

/** Describes the growth, if it is more than is tolerated and does not go away. */
export async function leakOn(
  driver: DeviceDriver,
  device: number,
  before: number,
  toleranceBytes: number,
): Promise<string | undefined> {
  const deadlineMs = realNowMs() + SETTLE_MS;
  for (;;) {
    const after = await driver.memoryInUse?.(device);
    if (after === undefined || after - before <= toleranceBytes) return undefined;
    if (realNowMs() >= deadlineMs) {
      return (
        `${driver.name} counts ${sizeText(after - before)} more in use on device ${device} than ` +
        `before the test (${sizeText(before)}, now ${sizeText(after)}). If the card has other ` +
        'users, set STUNTRIG_LEAK_TOLERANCE.'
      );
    }
    await new Promise((resolve) => realSetTimeout(resolve, SETTLE_POLL_MS));
  }
}

/** Gives each driver a new context on the device. Returns why that failed, if it did. */
export async function recover(
  drivers: readonly DeviceDriver[],
  device: number,
): Promise<string | undefined> {
  const able = drivers.filter((driver) => driver.recover !== undefined);
  if (able.length === 0) return 'its driver cannot make a new context';
  try {
    for (const driver of able) {
      const work = Promise.resolve(driver.recover!(device));
      if (!(await settlesWithin(work, RECOVERY_LIMIT_MS))) return 'making a new context hung';
      await work;
    }
    return undefined;
  } catch (error) {
    return `a new context failed too: ${messageOf(error)}`;
  }
}
