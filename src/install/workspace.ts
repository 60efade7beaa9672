import { createProfile, detectStack } from '../detect/detect.ts';
import type { Profile } from '../guard/index.ts';
import { AGENT_ADAPTERS, EMPTY_PROFILE, Workspace } from '../guard/index.ts';
import type { InstallLocation } from './location.ts';

function createWorkspaceWithProfile(
  profile: Profile,
  { scope, claudeDir, root }: InstallLocation,
  cwd: string,
): Workspace {
  const install = {
    scope,
    claudeDir,
    profile,
    hookConfigurations: AGENT_ADAPTERS.map(({ hookConfiguration }) => hookConfiguration),
  };
  return new Workspace(install, process.env, { agent: '', cwd, startDirectory: root });
}

/** Creates the workspace that the guard would see at `location`. The guard need not be installed. */
export function createWorkspace(location: InstallLocation, cwd = location.root): Workspace {
  const isProject = location.scope === 'project' && location.isInRepository;
  return createWorkspaceWithProfile(
    isProject ? createProfile(detectStack(location.root)) : EMPTY_PROFILE,
    location,
    cwd,
  );
}

/** Like `createWorkspace`, but skips stack detection. For callers that need only paths and the config. */
export const createBareWorkspace = (location: InstallLocation): Workspace =>
  createWorkspaceWithProfile(EMPTY_PROFILE, location, location.root);
