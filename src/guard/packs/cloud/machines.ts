import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { findOptionValue } from '../../util/args.ts';
import { isDisposableResourceName } from '../shared/provider.ts';

export default definePack({
  id: 'machines',
  targetOptions: '-p= --profile=',
  rules: [
    defineDeletionRule({
      id: 'machines/delete',
      command: [
        'colima|limactl|minikube|orb|orbctl|multipass|ddev delete',
        'kind delete cluster|clusters',
        'k3d cluster delete|rm|del',
        'lando|wp-env destroy',
        'orb|orbctl|rdctl|microk8s reset|factory-reset',
      ],
      when(remainingArgs, invocation) {
        const name = findOptionValue(invocation.args, '--name -n -p --profile');
        const names = name ? [name] : remainingArgs.filter((arg) => arg[0] !== '-');
        return names.length === 0 || !names.every((machineName) => isDisposableResourceName(machineName));
      },
      loses: 'a local machine or cluster, and the volumes in it',
      instead: 'stop it, which keeps its volumes, or make a new one under another name.',
      stops: ['minikube delete', 'kind delete cluster', 'colima delete -f'],
      passes: ['minikube stop', 'kind delete cluster --name e2e'],
    }),
    defineDeletionRule({
      id: 'machines/crontab',
      command: 'crontab -r',
      loses: "every one of the user's scheduled jobs",
      instead: 'crontab -l',
      stops: ['crontab -r'],
    }),
  ],
  valueOptions: '-u',
});
