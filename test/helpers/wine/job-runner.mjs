// Runs under Wine, and spawns the program of each job file that the tests write to C:\jobs. This gives the programs
// Windows pipes and exactly the requested environment.
import { execFile } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';

function startJob(name) {
  const jobPath = `C:\\jobs\\${name}`;
  const { program, args, cwd, env, input, openFile } = JSON.parse(readFileSync(jobPath, 'utf8'));
  rmSync(jobPath);
  const descriptor = openFile && openSync(openFile.path, openFile.flags);
  const child = execFile(program, args, { cwd, env, maxBuffer: 2 ** 26 }, (error, stdout, stderr) => {
    if (descriptor) closeSync(descriptor);
    writeFileSync(`${jobPath}.tmp`, JSON.stringify({ status: error ? error.code : 0, stdout, stderr }));
    renameSync(`${jobPath}.tmp`, `${jobPath}.done`);
  });
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
}

setInterval(() => {
  for (const name of readdirSync('C:\\jobs')) if (name.endsWith('.job')) startJob(name);
}, 30);
