/** The lines that a trace points at. Their text goes along, so that a trace opens on any machine. */
import { readFileSync, statSync } from 'node:fs';
import type { Site } from '../../support/call-site.ts';
import { shortPath } from '../../support/paths.ts';
import { clip } from '../../support/text.ts';
import type { TraceSite } from './format.ts';
import { Numbering } from './numbering.ts';

const LINES_AROUND = 5;
const LINE_WIDTH = 200;
const SITES_WITH_SOURCE = 2000;
const SOURCE_LIMIT_BYTES = 16 * 1024 * 1024;

export class Sites {
  readonly #numbering = new Numbering<TraceSite>();
  readonly #files = new Map<string, string[]>();

  get items(): TraceSite[] {
    return this.#numbering.items;
  }

  indexOf(site: Site | undefined): number | undefined {
    if (site === undefined) return undefined;
    const { file, line, name } = site;
    const via = this.indexOf(site.via);
    const key = [line, via, name, file].join();
    return (
      this.#numbering.find(key) ??
      this.#numbering.indexOf(
        { file: shortPath(file), line, name, via, source: this.#around(site) },
        key,
      )
    );
  }

  #around({ file, line }: Site): TraceSite['source'] {
    if (this.items.length >= SITES_WITH_SOURCE) return undefined;
    let lines = this.#files.get(file);
    if (lines === undefined) this.#files.set(file, (lines = linesOf(file)));
    if (line > lines.length) return undefined;
    const firstLine = Math.max(1, line - LINES_AROUND);
    const excerpt = lines.slice(firstLine - 1, line + LINES_AROUND);
    return { firstLine, lines: excerpt.map((text) => clip(text, LINE_WIDTH)) };
  }
}

/** A site may be in evaluated code, or in a file that is gone by now. */
function linesOf(file: string): string[] {
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > SOURCE_LIMIT_BYTES) return [];
    return new TextDecoder().decode(readFileSync(file)).split(/\r\n?|[\n\u2028\u2029]/);
  } catch {
    return [];
  }
}
