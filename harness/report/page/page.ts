export const TRACE_ELEMENT = 'trace';
