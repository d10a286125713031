/** What a lease needs only when devices are locked. A rig on fake devices never loads it. */
export { cardsOfDriver, openDeviceDriver } from '../devices/driver.ts';
export { guessCard } from '../memory/visible.ts';
export { acquire } from './acquire.ts';
export { beyond, claimOn } from './claim.ts';
export { retire, retiredDevices } from './retirement.ts';
