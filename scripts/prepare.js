// npm calls this after an install, for a git URL, and for `npm pack`. A checkout runs from source, and needs no build.
if (process.env.npm_command !== 'ci' || process.env.INIT_CWD !== process.cwd()) {
  process.argv.splice(2, 0, 'node', 'scripts/build.ts');
  await import(process.features.typescript ? './build.ts' : './run.js');
}
