// `npm version` runs this once it has raised the version, and before it commits.
import { readFileSync, writeFileSync } from 'node:fs';

const before = readFileSync('CHANGELOG.md', 'utf8');
if (!before.includes('\n## Unreleased\n')) throw new Error('CHANGELOG.md has no "## Unreleased" section to release.');
const heading = `## ${process.env.npm_package_version} (${new Date().toISOString().slice(0, 10)})`;
writeFileSync('CHANGELOG.md', before.replace('## Unreleased', heading));
