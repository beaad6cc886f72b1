export const RESOLVE_REASONS = {};
