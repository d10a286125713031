import { printable } from '../../support/text.ts';

export type DomChild = Node | string | false | undefined;

/** An element. A string child is always text, and shows its control characters. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  classes: string | readonly (string | false | undefined)[] = '',
  ...children: DomChild[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  const className = [classes].flat().filter(Boolean).join(' ');
  if (className) element.className = className;
  for (const child of children) {
    if (child) element.append(typeof child === 'string' ? printable(child) : child);
  }
  return element;
}

/** Text that keeps its line breaks. */
export function lines(classes: string, text: string): HTMLElement {
  const element = make('pre', classes);
  element.textContent = text.split(/\r?\n/).map(printable).join('\n');
  return element;
}

export function button(
  classes: string,
  onClick: () => void,
  ...children: DomChild[]
): HTMLButtonElement {
  const element = make('button', classes, ...children);
  element.addEventListener('click', onClick);
  return element;
}

type Box = Partial<Record<'left' | 'top' | 'width' | 'height', number>>;

/** Sets the element's box, in pixels. */
export function placed<T extends HTMLElement>(element: T, box: Box): T {
  for (const [side, pixels] of Object.entries(box)) element.style.setProperty(side, `${pixels}px`);
  return element;
}

const HUES = 8;

/** The class that gives an actor its colour. */
export function hueOf(actor: number): string {
  return `hue-${actor % HUES}`;
}
