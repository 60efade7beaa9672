// Code under test runs git from this process, so the machine's environment variables and git config are removed here
// too.
import { inject } from 'vitest';

const ALLOWED_VARIABLE_PATTERN =
  /^(PATH|TMPDIR|VITEST.*|NODE_ENV|npm_config_(registry|cafile)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i;

const npmrcPath = process.env.npm_config_userconfig ?? `${process.env.HOME}/.npmrc`;
for (const name of Object.keys(process.env)) if (!ALLOWED_VARIABLE_PATTERN.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: inject('scratch'), GIT_CONFIG_NOSYSTEM: '1', npm_config_userconfig: npmrcPath });
