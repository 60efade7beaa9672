// A stub for git.exe, which no package registry provides. It runs Linux git through git.sh, with files as the streams.
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

static char *toUtf8(const WCHAR *text) {
  int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
  char *bytes = malloc(size);
  WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
  return bytes;
}

static FILE *openStreamFile(const char *callId, const char *name, const char *mode) {
  char path[100];
  sprintf(path, "C:/stubs/%s.%s", callId, name);
  return fopen(path, mode);
}

static void copyStream(FILE *source, FILE *target) {
  char bytes[65536];
  size_t byteCount;
  while (source && (byteCount = fread(bytes, 1, sizeof bytes, source)) > 0) fwrite(bytes, 1, byteCount, target);
  fflush(target);
}

int wmain(int argc, WCHAR **argv) {
  char *(*getUnixPath)(const WCHAR *) = (void *)GetProcAddress(GetModuleHandleA("kernel32"), "wine_get_unix_file_name");
  LONG (*spawnUnixProcess)(char **, int) = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
  char callId[40];
  sprintf(callId, "%lu-%lu", GetCurrentProcessId(), GetTickCount());
  for (int descriptor = 0; descriptor < 3; descriptor++) _setmode(descriptor, _O_BINARY);

  FILE *input = openStreamFile(callId, "in", "wb");
  if (GetFileType(GetStdHandle(STD_INPUT_HANDLE)) == FILE_TYPE_PIPE) copyStream(stdin, input);
  fclose(input);

  char **args = calloc(argc + 4, sizeof *args);
  args[0] = "/bin/bash";
  args[1] = getUnixPath(L"C:/stubs/git.sh");
  args[2] = callId;
  args[3] = getUnixPath(_wgetcwd(NULL, 0));
  for (int index = 1; index < argc; index++) args[index + 3] = toUtf8(argv[index]);
  LONG status = spawnUnixProcess(args, TRUE);

  copyStream(openStreamFile(callId, "out", "rb"), stdout);
  copyStream(openStreamFile(callId, "err", "rb"), stderr);
  return status;
}
