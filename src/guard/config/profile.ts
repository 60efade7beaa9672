/** The result of detection for a repository. It is rendered into guard.cjs. */
export interface Profile {
  languages: string[];
  packageManager?: string;
  databases: string[];
  drivers: string[];
  /** Environment variables that contain a database URL, in addition to the conventional ones. */
  connectionVariables: string[];
  /** Patterns in .gitignore syntax. */
  regenerable: string[];
  precious: string[];
  /** The packs of detected tools. Other packs are also enabled, unless the config disables them. */
  packs: string[];
}

export const EMPTY_PROFILE: Profile = {
  languages: [],
  databases: [],
  drivers: [],
  connectionVariables: [],
  regenerable: [],
  precious: [],
  packs: [],
};
