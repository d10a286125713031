/** The keyboard, and the list that explains it. */
import type { Cursor } from './cursor.ts';
import { make } from './dom.ts';

export interface PageControls {
  readonly cursor: Cursor;
  readonly timeline: { readonly element: HTMLElement; readonly rowsInSight: number };
  readonly search: HTMLInputElement;
  readonly copy: () => void;
}

const HELP = [
  ['↑ ↓ k j', 'previous, next event'],
  ['← →', 'the same, of this actor'],
  ['PgUp PgDn Home End', 'further'],
  ['f', 'the failure'],
  ['x X', 'next, previous fault'],
  ['h H', 'call on this handle'],
  ['w W', 'access to this word'],
  ['/ n N', 'find text or a step; again'],
  ['c', 'copy the replay command'],
] as const;

export function keyHelp(): HTMLElement {
  const rows = HELP.flatMap(([keys, meaning]) => [
    make('dt', '', ...keys.split(' ').map((key) => make('kbd', '', key))),
    make('dd', '', meaning),
  ]);
  return make('dl', 'keys', ...rows);
}

export function listenToKeys({ cursor, timeline, search, copy }: PageControls): void {
  const by = (rows: number): void => cursor.moveTo(cursor.at + rows);
  /** Elsewhere on the page these scroll what has the focus. */
  const inTimeline: Record<string, () => void> = {
    ArrowUp: () => by(-1),
    ArrowDown: () => by(1),
    ArrowLeft: () => cursor.toSameActor(-1),
    ArrowRight: () => cursor.toSameActor(1),
    PageUp: () => by(-timeline.rowsInSight),
    PageDown: () => by(timeline.rowsInSight),
    Home: () => cursor.moveTo(0),
    End: () => cursor.moveTo(Infinity),
  };
  const anywhere: Record<string, () => void> = {
    k: () => by(-1),
    j: () => by(1),
    f: () => cursor.toFailure(),
    x: () => cursor.toFault(1),
    X: () => cursor.toFault(-1),
    h: () => cursor.toSameHandle(1),
    H: () => cursor.toSameHandle(-1),
    w: () => cursor.toSameWord(1),
    W: () => cursor.toSameWord(-1),
    n: () => cursor.find(search.value, 1),
    N: () => cursor.find(search.value, -1),
    c: copy,
    '/': () => {
      search.focus();
      search.select();
    },
  };

  document.addEventListener('keydown', (event) => {
    const { key, target, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    let act: (() => void) | undefined;
    if (target === search) {
      if (key === 'Enter') act = () => cursor.find(search.value, shiftKey ? -1 : 1);
      if (key === 'Escape') act = () => timeline.element.focus();
    } else {
      const movesRows = target === timeline.element || target === document.body;
      act = anywhere[key] ?? (movesRows ? inTimeline[key] : undefined);
    }
    if (act === undefined) return;
    event.preventDefault();
    act();
  });
}
