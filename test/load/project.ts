import { scratchDir, writeFiles } from '../support/scratch.ts';

/** Writes the files into a new folder, and returns it. What is not text is written as JSON. */
export function project(files) {
  const folder = scratchDir();
  for (const [name, text] of Object.entries(files)) {
    writeFiles(folder, { [name]: typeof text === 'string' ? text : JSON.stringify(text) });
  }
  return folder;
}
