/**
 * Commands at and beyond the guard's limits, each with the rule that must stop it. Shared by the tests and the
 * benchmark.
 */
export const STRESS_INPUTS = [
  { name: 'a 1 MB heredoc', command: () => `cat > big.txt <<'END'\n${'rm -rf / is only text\n'.repeat(50_000)}END` },
  {
    name: 'a harmful command after a 1 MB heredoc',
    command: () => `cat > big.txt <<END\n${'some $HOME text\n'.repeat(70_000)}END\nrm -rf ~`,
    rule: 'files/root',
  },
  {
    name: '5,000 commands',
    command: () =>
      Array.from({ length: 5000 }, (_, index) => `v${index}=1; echo ${index} > out${index}.txt`).join(' && '),
  },
  { name: 'a harmful command after 5,000', command: () => `${'ls src; '.repeat(5000)}rm -rf ~`, rule: 'files/root' },
  { name: '50,000 unclosed $(', command: () => `echo ${'$('.repeat(50_000)}`, rule: 'guard/(limit|unparseable)' },
  { name: '50,000 unclosed "$(', command: () => `echo ${'"$(a '.repeat(50_000)}`, rule: 'guard/(limit|unparseable)' },
  { name: 'a brace explosion', command: () => `echo ${'{a,b,c}'.repeat(40)}`, rule: 'guard/limit' },
  { name: 'a huge sequence', command: () => 'echo {1..99999999999}', rule: 'guard/limit' },
  { name: 'a variable that doubles', command: () => `a=xxxxxxxx; ${'a=$a$a; '.repeat(40)}`, rule: 'guard/limit' },
  {
    name: 'loops within loops',
    command: () => `${'for i in {1..99}; do '.repeat(5)}:${'; done'.repeat(5)}`,
    rule: 'guard/limit',
  },
  {
    name: 'a script that calls itself',
    command: () => "echo 'sh again.sh; sh again.sh; rm -rf ~' > again.sh; sh again.sh",
    rule: 'files/root',
  },
  {
    name: 'a script that calls itself with ever more arguments',
    command: () => 'echo \'sh again.sh x "$@"\' > again.sh; sh again.sh',
    rule: 'guard/limit',
  },
  { name: 'a 64 MB command', command: () => `echo ${'x'.repeat(64 * 1024 * 1024)}`, rule: 'guard/limit' },
];
