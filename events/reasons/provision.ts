export const PROVISION_REASONS = {};
