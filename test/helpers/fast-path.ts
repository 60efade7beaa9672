import { tryFastPath } from '../../src/guard/interpreters/bash/fast-path.ts';

const STUB_INTERPRETER = {
  countCommand() {},
  runCommand: () => ({}),
  workspace: { disk: { isDirectory: () => true } },
};

export const canUseFastPath = (text) =>
  tryFastPath(STUB_INTERPRETER, text, { cwd: '/', env: {}, isStdoutCaptured: false }) !== undefined;

/**
 * Evaluates `text` twice and returns both results: as is, and after a `:` builtin, which forces the full interpreter.
 */
export const evaluateWithBothPaths = (fixture, text) =>
  [text, `:\n${text}`].map((command) => {
    const invocations = [];
    // A preview invocation has the whole command text as its `path`.
    const recordInvocation = ({ path, args, stdin, context }) =>
      invocations.push([path.replace(/^:\n/, ''), args, stdin, context.cwd, context.isStdoutCaptured]);
    return {
      stop: fixture.evaluate(command, {
        observer: { onStart: () => invocations.splice(0), onInvocation: recordInvocation },
      }),
      invocations,
    };
  });
