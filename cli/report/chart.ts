import { sumBy } from '../../shared/model/ranking.ts';
import { html, type Markup } from '../page/markup.ts';

export interface ChartLayer {
  readonly style: string;
  readonly title: string;
  readonly values: readonly number[];
}

export interface Chart {
  readonly title: string;
  /** Stacked from the bottom. */
  readonly layers: readonly ChartLayer[];
  readonly labels: readonly string[];
  format(value: number): string;
  readonly low?: boolean;
  /** Each bar gives its figures under the pointer. A thousand clusters cannot afford it. */
  readonly hints: boolean;
}

const HEIGHT = 200;
const PITCH = 10;

/** Stacked bars with a key. All its text is outside the drawing, which stretches to any width. */
export function chartOf({ title, layers, labels, format, low, hints }: Chart): Markup {
  const top = (bar: number, count: number) =>
    sumBy(layers.slice(0, count), ({ values }) => Math.max(0, values[bar] ?? 0));
  const most = labels.reduce((highest, _, bar) => Math.max(highest, top(bar, layers.length)), 0);
  const y = (bar: number, count: number) => Math.round(HEIGHT * (1 - top(bar, count) / (most || 1)));
  const shown = layers.filter(({ values }, index) => index === 0 || values.some((value) => value > 0));
  const paths = layers.map(({ style }, layer) => {
    const bars = labels.map((_, bar) =>
      y(bar, layer) > y(bar, layer + 1)
        ? `M${bar * PITCH + 1} ${y(bar, layer)}V${y(bar, layer + 1)}h${PITCH - 2}V${y(bar, layer)}`
        : '',
    );
    return bars.some(Boolean) && html`<path class="${style}" d="${bars.join('')}"/>`;
  });
  const hint = (label: string, bar: number) =>
    html`<rect x="${bar * PITCH}" width="${PITCH}" height="${HEIGHT}"><title>${label}: ${shown.map((layer) => `${layer.title} ${format(layer.values[bar] ?? 0)}`).join(', ')}</title></rect>`;
  return html`<figure class="${low && 'low'}"><figcaption><b>${title}</b><span class="key">${shown.map((layer) => html`<span><i class="${layer.style}"></i>${layer.title}</span> `)}<span>tallest ${format(most)}</span></span></figcaption>
<svg viewBox="0 0 ${labels.length * PITCH} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="${title}, at most ${format(most)}">${paths}${hints && labels.map(hint)}</svg>
<div class="axis"><span>${labels[0]}</span><span>${labels.at(-1)}</span></div></figure>`;
}
