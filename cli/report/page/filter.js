// Runs in the report. The page is whole without it.

const filter = /** @type {HTMLInputElement} */ (document.querySelector('#filter'));
const count = /** @type {HTMLElement} */ (document.querySelector('.count'));
const clusters = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('[data-cluster]')]);

filter.addEventListener('input', () => {
  const wanted = filter.value.trim().toLowerCase();
  for (const cluster of clusters) cluster.hidden = !cluster.dataset.cluster?.toLowerCase().includes(wanted);
  const shown = clusters.filter(({ hidden }) => !hidden).length;
  count.textContent = wanted ? `${shown.toLocaleString('en-US')} of ${clusters.length.toLocaleString('en-US')}` : '';
});

export {};
