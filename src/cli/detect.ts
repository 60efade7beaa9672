import type { Detection, Topic } from '../detect/detect.ts';
import { detectStack, getDetectedNames } from '../detect/detect.ts';
import { applyStyle, escapeControlCharacters, formatList } from '../guard/index.ts';
import type { LocationOptions } from '../install/location.ts';
import { resolveLocation } from '../install/location.ts';
import { printJson } from './output.ts';

const MAX_LISTED_NAMES = 8;

const TOPIC_LABELS: Partial<Record<Topic, string>> = {
  languages: 'Languages',
  packageManager: 'Package manager',
  workspaces: 'Workspaces',
  databases: 'Databases',
  drivers: 'Drivers',
  packs: 'Packs',
  wipingScripts: 'Wiping scripts',
  connectionVariables: 'URL variables',
  defaultBranch: 'Default branch',
  regenerable: 'Regenerable',
  precious: 'Precious',
  preciousFiles: 'Precious, ignored',
};

/** Formats one row per piece of evidence, with every name detected from that evidence. */
export function formatDetection({ findings: evidenceByTopic }: Detection): string {
  const rows = Object.entries(TOPIC_LABELS).flatMap(([topic, label]) => {
    const entriesByEvidence = Map.groupBy(evidenceByTopic[topic as Topic], ([, evidence]) => evidence);
    return [...entriesByEvidence].map(([evidence, entries], index) => {
      const names = formatList(
        entries.map(([name]) => name),
        MAX_LISTED_NAMES,
      );
      return `${(index === 0 ? label : '').padEnd(19)}${escapeControlCharacters(names)} ${applyStyle('dim', `(${escapeControlCharacters(evidence)})`)}`;
    });
  });
  return rows.join('\n') || 'No known stack was found. The rules for files, git and secrets need none.';
}

export function runDetectCommand(options: LocationOptions & { json?: boolean }): void {
  const detection = detectStack(resolveLocation(options).root);
  const { findings: evidenceByTopic, warnings } = detection;
  if (options.json) {
    const topics = Object.keys(evidenceByTopic) as Topic[];
    const getFirstName = (topic: Topic) => getDetectedNames(detection, topic)[0] ?? null;
    printJson({
      ...Object.fromEntries(topics.map((topic) => [topic, getDetectedNames(detection, topic)])),
      packageManager: getFirstName('packageManager'),
      defaultBranch: getFirstName('defaultBranch'),
      evidence: Object.fromEntries(topics.map((topic) => [topic, Object.fromEntries(evidenceByTopic[topic])])),
      warnings,
    });
    return;
  }
  console.log(formatDetection(detection));
  for (const warning of warnings) console.error(`warning: ${escapeControlCharacters(warning)}`);
}
