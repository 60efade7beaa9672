// The entry point of the `store` part, which writes the checkpoints and the log.

export { appendLog } from '../store/log.ts';
export { markFirstReport } from '../store/session-state.ts';
export { applyCheckpointPolicy } from './checkpoint-policy.ts';
export { handleLifecycleEvent } from './lifecycle.ts';
