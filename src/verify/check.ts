export type CheckSection =
  'wiring' | 'files' | 'triggers' | 'undo' | 'mask' | 'drills' | 'agents' | 'other hooks' | 'live';

/** One result of `verify`. Any check with the status `fail` makes the command exit with 1. */
export interface Check {
  section: CheckSection;
  /** For a trigger, the rule id. */
  id: string;
  status: 'pass' | 'warn' | 'fail' | 'skip';
  message: string;
  fix?: string;
  /**
   * The check concerns this user or machine and no committed file, so `--strict` does not turn its warning into a
   * failure.
   */
  personal?: true;
}

export const createCheckFactories = (section: CheckSection) => {
  const createFactory =
    (status: Check['status']) =>
    (id: string, message: string, fix?: string): Check => ({ section, id, status, message, fix });
  return {
    pass: createFactory('pass'),
    warn: createFactory('warn'),
    fail: createFactory('fail'),
    skip: createFactory('skip'),
  };
};

export const markPersonal = (check: Check): Check => ({ ...check, personal: true });
