import type { ProgramHandler } from '../../model/pack.ts';
import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { hasOption } from '../../model/pattern.ts';
import { findOptionValue } from '../../util/args.ts';
import { splitWords } from '../../util/text.ts';
import { STACK_LOSS } from '../shared/provider.ts';

const TERRAFORM_PROGRAMS = 'terraform|tofu|terragrunt';

/** Captures `saved.tfplan` in `terraform apply -auto-approve saved.tfplan`, unless it is the value of an option. */
const APPLIED_PLAN_PATTERN = /^(?!.* -(?:var-file|target) \S+$).* apply (?:.* )?([^-=\s][^=\s]*)$/;

/** Expands TF_CLI_ARGS, and treats applying a saved destroy plan as `destroy`. */
const handleTerraform: ProgramHandler = (invocation) => {
  const { path, args, env } = invocation;
  const subcommand = args.find((arg) => arg === 'apply' || arg === 'plan');
  const subcommandVariable = `TF_CLI_ARGS_${subcommand}`;
  const extraArgs = splitWords(`${env.TF_CLI_ARGS ?? ''} ${env[subcommandVariable] ?? ''}`);
  if (subcommand && extraArgs.length > 0) {
    return invocation.withEnv({ TF_CLI_ARGS: '', [subcommandVariable]: '' }).runCommand([path, ...args, ...extraArgs]);
  }

  const planFile = hasOption(args, '-destroy') && findOptionValue(args, '-out');
  if (planFile) invocation.emitEffect({ kind: 'make', name: `destroy plan ${planFile}` });

  const appliedPlanFile = APPLIED_PLAN_PATTERN.exec(invocation.commandLine)?.[1] ?? '';
  const isDestroyPlan =
    appliedPlanFile.includes('destroy') || invocation.workspace.journal.hasCreated(`destroy plan ${appliedPlanFile}`);
  if (isDestroyPlan) invocation.withChainStep().runCommand([path, ...args.slice(0, args.indexOf('apply')), 'destroy']);
  return undefined;
};

export default definePack({
  id: 'terraform',
  detect: { files: ['*.tf'] },
  targetOptions: '-target= -var= -var-file= -replace= -state=',
  rules: [
    defineDeletionRule({
      id: 'terraform/destroy',
      command: [
        `${TERRAFORM_PROGRAMS} destroy`,
        `${TERRAFORM_PROGRAMS} apply -destroy`,
        'terragrunt run-all|run|stack ... destroy',
        'terragrunt ... apply -destroy',
      ],
      insteadByCommand: { [`${TERRAFORM_PROGRAMS} apply -replace`]: '{program} {head} plan' },
      loses: STACK_LOSS,
      instead: '{program} {head} plan -destroy',
      passes: ['terraform plan -destroy'],
      stops: ['terraform -chdir=infra destroy -auto-approve'],
    }),
    defineDeletionRule({
      id: 'terraform/state',
      command: [`${TERRAFORM_PROGRAMS} state rm|push`, `${TERRAFORM_PROGRAMS} workspace delete -force`],
      unless: '-dry-run',
      loses: 'the record of which resources exist',
      instead: '{program} {head} list',
      passes: ['tofu state list'],
      stops: ['tofu state rm aws_db_instance.main'],
    }),
  ],
  programs: { 'terraform tofu terragrunt': handleTerraform },
});
