// Importing this lets a Node that cannot run TypeScript by itself do so.
import { register } from 'node:module';

if (!process.features.typescript) register('./strip-types-hook.js', import.meta.url);
