import { commandsOf, PAGES } from './pages.ts';

/** Where each of the manual's commands is run. The first match counts, and a command with none fails a test. */
const PLACES = {
  /** These need a registry, a container runtime, or another tool's real cluster. */
  nowhere: /^(npm install --global|docker|kops|aws|helm) /,
  /** It needs a whole hour in the ledger, which only the in-memory world can wait for. */
  afterAnHour: /^joiner report /,
  benchmarks: /^npm run bench\b/,
  /** By test/cluster/demo.test.ts, by the tests against moto, and by this very run. */
  elsewhere: /^npm (start|test|run test:all|run cdk -- (bootstrap|deploy|destroy))\b/,
  checkout: /^npm run /,
  files: /^joiner (?!.*--context)((plan|why|migrate) .*-f|(template|chart) .*--config) examples\//,
  cluster: /^(joiner|kubectl) /,
};

export const commandsFor = (place: keyof typeof PLACES | undefined, pages = PAGES) =>
  pages
    .flatMap(commandsOf)
    .filter(({ command }) => Object.keys(PLACES).find((each) => PLACES[each].test(command)) === place);
