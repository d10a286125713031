/** Opens the viewer's page in Chromium. */
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import { afterAll, beforeEach, expect, onTestFinished } from 'vitest';
import { pageOf } from '../../harness/viewer/html.ts';
import { readTrace } from '../../harness/viewer/read.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir } from '../support/scratch.ts';

const CHROMIUM = process.env['STUNTRIG_TEST_CHROMIUM'] ?? '/usr/bin/chromium';

function hasChromium() {
  if (existsSync(CHROMIUM)) return;
  throw new Error(
    `${CHROMIUM} is missing. Run \`apt-get install chromium\`, or set STUNTRIG_TEST_CHROMIUM.`,
  );
}

/** Gives a way to open a trace. A test fails if its page logs, throws or requests anything. */
export function useChromium() {
  let browser: Promise<Browser> | undefined;
  beforeEach(({ skip }) => needs(skip, hasChromium));
  afterAll(async () => (await browser)?.close());

  return async (traceFile: string, options: BrowserContextOptions = {}) => {
    const file = join(scratchDir(), 'page.html');
    writeFileSync(file, pageOf(await readTrace(traceFile)));
    const url = pathToFileURL(file).href;
    browser ??= chromium.launch({ executablePath: CHROMIUM });
    const page = await (
      await browser
    ).newPage({
      viewport: { width: 1280, height: 720 },
      permissions: ['clipboard-read', 'clipboard-write'],
      ...options,
    });
    const troubles: string[] = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    page.on('dialog', (dialog) => troubles.push(dialog.message()));
    page.on('request', (request) => request.url() !== url && troubles.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(troubles).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
