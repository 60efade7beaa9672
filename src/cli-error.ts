/**
 * An expected failure (exit code 1) or a usage error (exit code 2). The CLI prints the message without a stack trace.
 */
export class CliError extends Error {
  readonly exitCode: 1 | 2;

  constructor(message: string, exitCode: 1 | 2 = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}
