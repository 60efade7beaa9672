import { parseDatabaseUrl } from '../../database-config/connection.ts';
import { definePack } from '../../model/pack.ts';
import { listArgParses } from '../../util/args.ts';

export default definePack({
  id: 'redis',
  detect: { databases: ['redis'] },
  rules: [
    {
      id: 'redis/flush',
      loses: 'every key, queues and sessions included',
      stops: ['redis-cli -h cache.example.com flushall', 'redis-cli --scan --pattern "*" | xargs redis-cli del'],
      passes: ['redis-cli script flush', 'redis-cli del session:7', 'redis-cli set note flushall'],
    },
  ],
  programs: {
    'redis-cli valkey-cli keydb-cli'(invocation) {
      const valueOptions = '-h -p -a -n -u -s -r -i --user --pass --cacert --cert --key --pattern --rdb --eval';
      const flagPattern = /^-[cx23]$|^--(raw|csv|json|tls|no-.*)$/;
      // In `--cluster call HOST COMMAND`, the word after `call` is the host.
      const normalizedArgs = invocation.args.map((arg, index) =>
        arg === 'call' && invocation.args[index - 1] === '--cluster' ? '-h' : arg,
      );
      for (const args of listArgParses(normalizedArgs, { valueOptions, flagPattern, stopsAtOperand: true })) {
        const url = args.getValue('-u');
        const connection = url
          ? parseDatabaseUrl(url, 'the command line', invocation)
          : { host: args.getValue('-h') ?? (invocation.host ? undefined : 'localhost'), name: args.getValue('-n') };
        const evalCommands = args.getValues('--eval').map((file) => `eval ${invocation.readFile(file)}`);
        const text = [...evalCommands, ...args.operands].join(' ').replaceAll('\n', ' ') || (invocation.stdin ?? '');
        invocation.emitEffect({ kind: 'query', language: 'redis', text, database: { ...connection, engine: 'redis' } });
      }
    },
  },
});
