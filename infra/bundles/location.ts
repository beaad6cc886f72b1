import { fileURLToPath } from 'node:url';
import { FUNCTION_NAMES } from '../../shared/deployment/functions.ts';

export const BUNDLE_NAMES = [...FUNCTION_NAMES, 'install'] as const;
export type BundleName = (typeof BUNDLE_NAMES)[number];

/** This file sits two folders below the package's root, as does the built library that holds it. */
export const PACKAGE_ROOT: string = fileURLToPath(new URL('../..', import.meta.url));

export const bundleFolder = (name: BundleName): string => `${PACKAGE_ROOT}dist/functions/${name}`;
