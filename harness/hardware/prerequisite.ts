import type { Settings } from '../core/settings.ts';

/** One thing that a real side needs, and how `stuntrig doctor` looks for it. */
export interface PrerequisiteCheck {
  /** Its name in the doctor's table. */
  readonly part: string;
  /** The parts without which it cannot even be tried. */
  readonly after?: readonly string[];
  /**
   * Says what it found, or throws the cause and the remedy. `tryRealSide` opens the backend's real
   * side in a rig of its own, and closes it.
   */
  run(settings: Settings, tryRealSide: () => Promise<void>): string | Promise<string>;
}

/** A check of the backend's own, or one of the kit's: its addon, device driver or device locks. */
export type Prerequisite = PrerequisiteCheck | 'addon' | 'driver' | 'locks';
