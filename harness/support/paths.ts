import path, { type PlatformPath } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The folder of the kit's own modules: `harness/` in a checkout, `dist/` once built. */
export const KIT_DIR: string = fileURLToPath(new URL('../', import.meta.url));

/** The folder that holds the kit's package.json. */
export const PACKAGE_DIR: string = fileURLToPath(new URL('../../', import.meta.url));

/**
 * The one spelling of a file that a stack frame names. Node writes a URL or a native path there,
 * and on Windows Vitest writes forward slashes, with the drive's letter in either case.
 */
export function fileAt(location: string, style: PlatformPath = path): string {
  const windows = style.sep === '\\';
  const file = location.startsWith('file:') ? fileURLToPath(location, { windows }) : location;
  if (!windows || !style.isAbsolute(file)) return file;
  return style.normalize(
    file.replace(/^\/?([a-z]):/i, (_, drive: string) => `${drive.toUpperCase()}:`),
  );
}

/** `folder` ends in a separator, and both come from `fileAt`. Windows ignores letter case. */
export function isWithin(folder: string, file: string, style: PlatformPath = path): boolean {
  if (style.sep === '/') return file.startsWith(folder);
  return file.toLowerCase().startsWith(folder.toLowerCase());
}

/** Relative if the file is within the current folder, and with forward slashes on every system. */
export function shortPath(
  file: string,
  style: PlatformPath = path,
  cwd: string = process.cwd(),
): string {
  const relative = style.relative(cwd, file);
  const isInside = style.isAbsolute(file) && relative.split(style.sep)[0] !== '..';
  return (isInside ? relative : file).replaceAll(style.sep, '/');
}
