// Kubernetes: deletion of stateful resources, and commands that run in a pod.

import type { CommandResult, Invocation } from '../../model/invocation.ts';
import { defineDeletionRule, definePack } from '../../model/pack.ts';
import type { ParsedArgs } from '../../util/args.ts';
import { listArgParses } from '../../util/args.ts';
import { joinPath } from '../../util/paths.ts';
import { isKnown } from '../../util/placeholders.ts';
import { DRY_RUN_ADVICE } from '../shared/advice.ts';
import { runEachParse } from '../shared/wrapper.ts';

const KUBECTL_GRAMMAR = {
  valueOptions: `-n --namespace -f --filename -k --kustomize -l --selector --context
    --kubeconfig -c --container -o --grace-period --timeout`,
  flagPattern: /^-[itqAR]$|^--(all.*|force|now|wait|rm|stdin|tty|ignore-not-found)$/,
  stopsAtOperand: false,
};

/** The resource kinds that contain data, or contain resources that do. */
const STATEFUL_KINDS = [
  'project',
  'namespace',
  'persistentvolume',
  'persistentvolumeclaim',
  'statefulset',
  'customresourcedefinition',
  'volumesnapshot',
  'cluster',
].join('|');
/** On a command line: `pvc`, `namespaces`, `sts/db` or `statefulset.apps`. */
const STATEFUL_KIND_PATTERN = new RegExp(`^(ns|pvc?|sts|crds?|(${STATEFUL_KINDS})s?)($|[./])`, 'i');
/** `kind: Namespace` in YAML or JSON, at the top level or in a list item. */
const STATEFUL_MANIFEST_PATTERN = new RegExp(`^(  )?"?kind"?:\\s*["']?(${STATEFUL_KINDS})["',]*\\s*$`, 'im');
/** A kustomization's `- ../base`, which is not followed. */
const EXTERNAL_RESOURCE_PATTERN = /^\s*- \.\.\//m;
const MANIFEST_NAME_PATTERN = /\.(ya?ml|json)$/;
const MAX_DIRECTORY_DEPTH = 4;

/** True if the manifest or manifest directory `operand` declares a stateful resource. */
function declaresStatefulResource(invocation: Invocation, operand: string, depth = 0): boolean {
  const { disk } = invocation.workspace;
  const path = invocation.resolveLocalPath(operand);
  if (operand !== '-' && disk.getKind(path) === 'dir') {
    if (depth >= MAX_DIRECTORY_DEPTH) return false;
    const isDirectory = (name: string) => disk.getKind(joinPath(path, name)) === 'dir';
    return disk
      .listDirectory(path)
      .filter((name) => MANIFEST_NAME_PATTERN.test(name) || isDirectory(name))
      .some((name) => declaresStatefulResource(invocation, `${operand}/${name}`, depth + 1));
  }
  const text = invocation.readFile(operand) ?? '';
  const isManifest = text.includes('kind') || text.includes('resources');
  // A file that the command names but that cannot be read may declare any resource.
  if (!isManifest) return depth === 0;
  return STATEFUL_MANIFEST_PATTERN.test(text) || EXTERNAL_RESOURCE_PATTERN.test(text);
}

function deletesStatefulResource(args: ParsedArgs, invocation: Invocation): boolean {
  const [verb, kinds = '', ...names] = args.operands;
  if (verb !== 'delete' && verb !== 'replace') return false;
  const mayBeStateful = (kind: string): boolean => {
    if (kind === 'all') return args.hasOption('--all');
    return STATEFUL_KIND_PATTERN.test(kind) || !isKnown(kind.slice(0, 1));
  };
  // `delete pod,pvc web`, or `delete pod/web pvc/data`.
  const qualifiedNames = names.filter((name) => name.includes('/'));
  if ([...kinds.split(','), ...qualifiedNames].some(mayBeStateful)) return true;
  const files = args.getValues('-f --filename -k --kustomize');
  return files.some((file) => declaresStatefulResource(invocation, file));
}

function mayDeleteStatefulResource(_: string[], invocation: Invocation): boolean {
  // `--prune` deletes every resource that the manifests do not declare.
  if (invocation.args.includes('--prune')) return true;
  return listArgParses(invocation.args, KUBECTL_GRAMMAR).some((args) => deletesStatefulResource(args, invocation));
}

/** True if the output format is `-o name`, in any of its spellings. */
function hasNameOutputFormat({ args }: Invocation): boolean {
  return args.some((arg, index) => {
    const option = ['-o', '--output'].find((name) => arg.startsWith(name));
    if (!option) return false;
    const format = arg.slice(option.length) || (args[index + 1] ?? '');
    return format.startsWith('name') || format.startsWith('=name');
  });
}

function handleKubectl(invocation: Invocation, { operands, separatorIndex }: ParsedArgs): CommandResult | undefined {
  const [verb = '', name = 'a pod'] = operands;
  const command = operands.slice(separatorIndex ?? 2);
  // A `delete` that receives these names needs only their kind.
  if (verb === 'get' && hasNameOutputFormat(invocation)) return { stdout: `${name}/some\n` };
  if (verb === 'run') return invocation.withHost('a new pod', {}, { mounts: [] }).runCommand(command);
  if (['exec', 'debug', 'rsh'].includes(verb)) return invocation.withHost(name).runCommand(command);
  return undefined;
}

export default definePack({
  id: 'kubernetes',
  detect: { files: ['kustomization.y?(a)ml', 'Chart.yaml', 'k8s/*'] },
  targetOptions: '-n= --namespace= --kube-context= --context= --kubeconfig=',
  rules: [
    defineDeletionRule({
      id: 'kubernetes/delete',
      command: ['kubectl|oc delete', 'kubectl|oc replace --force', 'kubectl|oc apply --prune'],
      unless: '--dry-run',
      when: mayDeleteStatefulResource,
      loses: 'namespaces, volumes or stateful sets, and the data in them',
      instead: ({ args }) =>
        args.includes('replace') ? '`{program} {without}` updates it in place.' : '{line} --dry-run=client',
      stops: ['kubectl delete namespace ledger', 'kubectl -n ledger delete pvc/data-0'],
      passes: ['kubectl delete pod web-0', 'kubectl delete ns ledger --dry-run=client'],
    }),
    defineDeletionRule({
      id: 'kubernetes/helm-uninstall',
      command: 'helm uninstall|un|del|delete',
      unless: '--dry-run',
      loses: 'a release and the volumes that it owns',
      instead: 'helm get manifest {name}',
      insteadByCommand: {
        'helmfile destroy|delete': 'helmfile {head} list',
        'skaffold delete': DRY_RUN_ADVICE,
        'flux uninstall': 'flux get all',
      },
      stops: ['helm uninstall ledger -n shop'],
      passes: ['helm get manifest ledger'],
    }),
  ],
  programs: {
    'kubectl oc': (invocation) =>
      runEachParse(invocation.args, KUBECTL_GRAMMAR, (args) => handleKubectl(invocation, args)),
  },
});
