// The topology folder, and one sparse memfd that stands for both the kfd and the render nodes.
#include "stand-in.h"

static const char *redirect(const char *path, char *buffer) {
  static const char topology[] = "/sys/devices/virtual/kfd/kfd/topology";
  if (!path || strncmp(path, topology, sizeof topology - 1) || !getenv("KFDSHIM_TOPO")) return path;
  snprintf(buffer, 4096, "%s%s", getenv("KFDSHIM_TOPO"), path + sizeof topology - 1);
  LOG("file %s\n", path + sizeof topology - 1);
  return buffer;
}

FILE *fopen(const char *path, const char *mode) {
  char buffer[4096];
  return REAL(fopen)(redirect(path, buffer), mode);
}

FILE *fopen64(const char *path, const char *mode) { return fopen(path, mode); }

DIR *opendir(const char *path) {
  char buffer[4096];
  return REAL(opendir)(redirect(path, buffer));
}

int memory_fd = -1;
ino_t memory_inode;

int open_device(void) {
  if (memory_fd < 0) {
    struct stat s;
    memory_fd = memfd_create("kfdshim", MFD_CLOEXEC);
    if (ftruncate(memory_fd, 1ull << 46) || fstat(memory_fd, &s)) abort();
    memory_inode = s.st_ino;
  }
  return fcntl(memory_fd, F_DUPFD_CLOEXEC, 3);
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);
  if (!strcmp(path, "/dev/kfd") || !strncmp(path, "/dev/dri/renderD", 16)) {
    LOG("open %s\n", path);
    return open_device();
  }
  char buffer[4096];
  return REAL(open)(redirect(path, buffer), flags, mode);
}

int open64(const char *, int, ...) __attribute__((alias("open")));

// Old thunks would leave performance-counter files in shared memory; they cope without them.
sem_t *sem_open(const char *name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int), value = va_arg(rest, int);
  va_end(rest);
  if (strstr(name, "hsakmt")) {
    errno = EACCES;
    return SEM_FAILED;
  }
  return REAL(sem_open)(name, flags, mode, value);
}
