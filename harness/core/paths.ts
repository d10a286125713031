import { fileURLToPath } from 'node:url';

/** The folder of the kit's own modules: `harness/` in a checkout, `dist/` once built. */
export const KIT_DIR: string = fileURLToPath(new URL('../', import.meta.url));

/** The folder that holds the kit's package.json. */
export const PACKAGE_DIR: string = fileURLToPath(new URL('../../', import.meta.url));
