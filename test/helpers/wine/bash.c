// A stub for Git Bash, which crashes under Wine. It supports only the scripts that `verify` runs, and starts node
// directly: neither the hook entry nor a launcher runs.
#include <stdio.h>
#include <windows.h>

#define GUARD_COMMAND L"node .claude/hooks/haltline/guard.cjs"

static const WCHAR *getCommandLine(const WCHAR *script) {
  if (wcsstr(script, L"after.sh")) return GUARD_COMMAND L" --after";
  if (wcsstr(script, L"undo --yes")) return GUARD_COMMAND L" undo --yes";
  return GUARD_COMMAND;
}

int wmain(int argc, WCHAR **argv) {
  const WCHAR *script = argv[argc - 1];
  const WCHAR *versionQuery = wcsstr(script, L" -p 'process.versions");
  const WCHAR *directory = versionQuery ? NULL : _wgetenv(L"CLAUDE_PROJECT_DIR");
  STARTUPINFOW startup = {sizeof startup};
  PROCESS_INFORMATION nodeProcess;
  DWORD status;
  static WCHAR commandLine[1024];
  if (versionQuery) wcscat(wcscpy(commandLine, L"node"), versionQuery);
  else wcscpy(commandLine, getCommandLine(script));
  // Windows supports only double quotes in arguments.
  for (WCHAR *cursor = commandLine; *cursor; cursor++)
    if (*cursor == L'\'') *cursor = L'"';
  if (!CreateProcessW(NULL, commandLine, NULL, NULL, TRUE, 0, NULL, directory, &startup, &nodeProcess)) return 2;
  WaitForSingleObject(nodeProcess.hProcess, INFINITE);
  GetExitCodeProcess(nodeProcess.hProcess, &status);
  return status == 0 ? 0 : 2;
}
