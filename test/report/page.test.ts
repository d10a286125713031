import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { describe, expect, test, vi } from 'vitest';
import { printable } from '../../harness/support/text.ts';
import type { TraceFile } from '../../harness/report/trace/format.ts';
import { failureOf } from '../explore/support.ts';
import { scratchDir } from '../support/scratch.ts';
import { useChromium } from './browser.ts';
import {
  ACTS_ON_A_TERMINAL,
  HOSTILE,
  longRun,
  STORED_TRACE,
  storedTrace,
  traceFileOf,
  UNSHRUNK,
} from './support.ts';

vi.setConfig({ testTimeout: 180_000 });
const open = useChromium();

const selected = (page: Page) => page.getByRole('option', { selected: true });
const row = (page: Page, text: string) => page.getByRole('option').filter({ hasText: text });
const currentLine = (page: Page) => page.locator('.line.current code').textContent();
const clipboard = (page: Page) => page.evaluate('navigator.clipboard.readText()');

async function edges(element: Locator) {
  // The frame after a scroll or a resize replaces the rows, and a replaced element has no box.
  await element.page().evaluate('new Promise(requestAnimationFrame)');
  const { x, y, width, height } = (await element.boundingBox())!;
  return { left: x, right: x + width, top: y, bottom: y + height };
}

async function afterKeys(page: Page, ...keys: string[]) {
  for (const key of keys) await page.keyboard.press(key);
  return selected(page).textContent();
}

async function expectSelectedInSight(page: Page) {
  const node = await edges(selected(page).locator('.node'));
  const corner = await edges(page.locator('.head .margin'));
  const frame = await edges(page.getByRole('listbox'));
  expect(node.left).toBeGreaterThanOrEqual(corner.right);
  expect(node.right).toBeLessThanOrEqual(frame.right);
  expect(node.top).toBeGreaterThanOrEqual(corner.bottom);
  expect(node.bottom).toBeLessThanOrEqual(frame.bottom);
}

function saved(trace: TraceFile) {
  const file = join(scratchDir(), 'edited.json');
  writeFileSync(file, JSON.stringify(trace));
  return file;
}

describe('the stored trace', () => {
  test('opens on the failing step, with lanes, bars, faults and words', async () => {
    const page = await open(STORED_TRACE);
    expect(await page.title()).toBe('release-in-use: idle unload');
    expect(await selected(page).getAttribute('class')).toContain('failing');
    expect(await selected(page).textContent()).toContain('freeContext(ctx#1) refused');
    expect(await currentLine(page)).toContain('this.#binding.freeContext(loaded.context);');

    const lanes = page.locator('.heading.actor');
    expect(await lanes.allTextContents()).toEqual(['main', 'bob', 'alice', 'timer engine.ts:30']);
    const node = await edges(row(page, "'one') starts").locator('.node'));
    expect(Math.abs(node.left - (await edges(lanes.nth(2))).left)).toBeLessThan(10);

    const bar = await edges(page.locator('.bar.blamed[title="ctx#1"]'));
    const opening = await edges(row(page, 'newContext'));
    expect(bar.top).toBeGreaterThan(opening.top);
    expect(bar.top).toBeLessThan(opening.bottom);
    expect(bar.bottom).toBeGreaterThan((await edges(page.getByRole('option').last())).bottom);

    expect(await page.locator('.faulted .tag.fault').allTextContents()).toEqual(['fault: oom']);
    expect(await page.locator('.margin .mark.load').count()).toBe(1);
    expect(await page.locator('.margin .mark.store').count()).toBe(2);
  });

  test('shows the source of an event or of evidence on a click, and copies the command', async () => {
    const page = await open(STORED_TRACE);
    await row(page, 'answered.load()').click();
    expect(await currentLine(page)).toContain('answered.load()');
    await page.getByRole('button', { name: /^in use/ }).click();
    expect(await selected(page).textContent()).toContain("decode(ctx#1, 'one') starts");
    expect(await currentLine(page)).toContain('this.#binding.decode(context, prompt)');
    await page.getByRole('button', { name: 'Copy replay command' }).click();
    await page.getByText('Copied').waitFor();
    expect(await clipboard(page)).toBe(storedTrace().replay);
  });

  test('needs no mouse', async () => {
    const page = await open(STORED_TRACE);
    expect(await afterKeys(page, 'ArrowUp')).toContain('timer of 300000 ms fires');
    expect(await afterKeys(page, 'x')).toContain('fault: oom');
    expect(await afterKeys(page, 'w')).toContain('answered.load()');
    expect(await afterKeys(page, 'w')).toContain('answered.add(1) -> 0');
    expect(await afterKeys(page, 'ArrowLeft', 'ArrowLeft')).toContain("'one') starts");
    expect(await afterKeys(page, 'H', 'H')).toContain('newContext');
    expect(await afterKeys(page, 'End')).toContain('answered.add(1) -> 1');
    expect(await afterKeys(page, '/', 'f', 'i', 'r', 'Enter', 'Escape')).toContain('fires');
    expect(await afterKeys(page, 'Home', 'f')).toContain('refused');
    expect(await afterKeys(page, 'Tab', 'Enter')).toContain('newContext');
    const active = await page.getByRole('listbox').getAttribute('aria-activedescendant');
    expect(active).toBe(await selected(page).getAttribute('id'));
    await page.keyboard.press('c');
    await page.getByText('Copied').waitFor();
  });

  test.for([
    ['light', 'rgb(255, 255, 255)'],
    ['dark', 'rgb(18, 21, 27)'],
  ] as const)('follows a %s desktop, in a narrow window too', async ([colorScheme, colour]) => {
    const page = await open(STORED_TRACE, { colorScheme, viewport: { width: 600, height: 800 } });
    expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe(colour);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(600);
    await expectSelectedInSight(page);
  });
});

test('every string of a trace stays text', async () => {
  const structural = new Set(['format', 'call', 'access']);
  const text = `${HOSTILE}<!--<script>`;
  const trace = JSON.parse(JSON.stringify(storedTrace()), (name, value) =>
    typeof value === 'string' && !structural.has(name) ? text : value,
  );
  const page = await open(saved(trace));
  expect(await page.locator('img').count()).toBe(0);
  expect(await page.locator('script').count()).toBe(2);
  expect(await selected(page).locator('.text').textContent()).toBe(printable(text));
  for (const part of ['header', 'main', 'aside']) {
    expect(await page.locator(part).textContent()).not.toMatch(ACTS_ON_A_TERMINAL);
  }
  await page.keyboard.press('c');
  await page.getByText('Copied').waitFor();
  expect(await clipboard(page)).toBe(printable(text));
});

test('a failure with no events still says what it is', async () => {
  const page = await open(traceFileOf(await failureOf(() => {})));
  expect(await page.locator('h1').textContent()).toContain('no run offered a choice');
  expect(await page.getByText('no events to show').isVisible()).toBe(true);
  for (const key of ['j', 'f', 'x', 'End', 'c']) await page.keyboard.press(key);
  expect(await page.getByRole('status').textContent()).toContain('no replay command');
});

test('at 10,000 steps of 100 actors the page stays small, and every step is in reach', async () => {
  const failure = await failureOf(longRun(10_000, 100), UNSHRUNK);
  expect(failure.steps).toBeGreaterThanOrEqual(10_000);
  const page = await open(traceFileOf(failure));
  expect(await selected(page).textContent()).toContain('refused');
  expect(await page.locator('.bar.blamed').count()).toBe(1);
  await expectSelectedInSight(page);

  for (const key of ['x', 'Home', 'PageDown', 'ArrowDown', 'End']) {
    await page.keyboard.press(key);
    await expectSelectedInSight(page);
    expect(await page.locator('*').count()).toBeLessThan(2000);
  }
  await afterKeys(page, '/', '7', '7', '7', '7', 'Enter');
  expect(await page.locator('.detail h2').textContent()).toBe('Step 7777');

  await page.getByRole('listbox').evaluate((it: any) => (it.scrollTop = 0));
  await page.locator('#event-0').waitFor();
});
