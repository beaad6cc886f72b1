export const LAUNCH_REASONS = {};
