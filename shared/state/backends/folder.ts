import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import type { Archive } from './backends.ts';

const PARTIAL = '.partial';

function unlessMissing(error: unknown): undefined {
  if (Object(error).code !== 'ENOENT') throw error;
}

/** An archive in a folder, laid out as the bucket is, so that a copy of either reads the same. */
export const folderArchive = (root: string): Archive => ({
  get: (key) => readFile(join(root, key)).catch(unlessMissing),

  async put(key, bytes) {
    const path = join(root, key);
    await mkdir(dirname(path), { recursive: true });
    // A reader must never meet half a file.
    await writeFile(path + PARTIAL, bytes);
    await rename(path + PARTIAL, path);
  },

  async list(prefix) {
    const folder = join(root, prefix.slice(0, prefix.lastIndexOf('/') + 1));
    const entries = await readdir(folder, { recursive: true, withFileTypes: true }).catch(unlessMissing);
    return (entries ?? [])
      .filter((entry) => entry.isFile() && !entry.name.endsWith(PARTIAL))
      .map(({ parentPath, name }) => relative(root, join(parentPath, name)).replaceAll(sep, '/'))
      .filter((key) => key.startsWith(prefix))
      .sort();
  },
});
