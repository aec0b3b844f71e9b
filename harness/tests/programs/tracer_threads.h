// Finds this process's threads by name, and keeps them from running.
#pragma once
#include "workload.h"
#include <dirent.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MAX_THREADS = 16 };

// Reads the first word of a file in a thread's folder.
static inline bool read_word(pid_t process, pid_t thread, const char *name, char word[32]) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, thread, name);
  int fd = open(path, O_RDONLY);
  ssize_t length = fd < 0 ? 0 : read(fd, word, 31);
  close(fd);
  word[length > 0 ? length : 0] = 0;
  return length > 0;
}

static inline int find_threads(const char *prefix, pid_t threads[MAX_THREADS]) {
  int count = 0;
  char name[32];
  DIR *folder = opendir("/proc/self/task");
  REQUIRE(folder, "cannot list the threads");
  for (struct dirent *entry; count < MAX_THREADS && (entry = readdir(folder));)
    if (read_word(getpid(), atoi(entry->d_name), "comm", name) && !strncmp(name, prefix, strlen(prefix)))
      threads[count++] = atoi(entry->d_name);
  closedir(folder);
  return count;
}

// Stops a thread of another process where it sleeps, so that it holds no lock.
static inline bool stop_asleep(pid_t process, pid_t thread) {
  char call[32];
  if (ptrace(PTRACE_SEIZE, thread, 0, 0)) return false;
  for (;; usleep(1000)) {
    if (ptrace(PTRACE_INTERRUPT, thread, 0, 0) || waitpid(thread, NULL, __WALL) != thread) return false;
    if (!read_word(process, thread, "syscall", call)) return false;
    if (atoi(call) == SYS_futex || atoi(call) == SYS_restart_syscall) return true;
    if (ptrace(PTRACE_CONT, thread, 0, 0)) return false;
  }
}

static pid_t holder;
static int to_holder = -1;

// Stops the threads whose names begin so until release_threads, and gives their number. They block every signal, so
// a child does it with ptrace.
static inline int hold_threads(const char *prefix) {
  pid_t threads[MAX_THREADS], process = getpid();
  int count = find_threads(prefix, threads), down[2], up[2];
  char byte = 0;
  REQUIRE(!pipe(down) && !pipe(up) && (holder = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) >= 0, "cannot fork");
  if (!holder) {
    close(down[1]);
    bool ok = read(down[0], &byte, 1) == 1;
    for (int i = 0; i < count; i++) ok = ok && stop_asleep(process, threads[i]);
    syscall(SYS_exit_group, !ok || write(up[1], &byte, 1) != 1 || read(down[0], &byte, 1));
  }
  close(up[1]);
  prctl(PR_SET_PTRACER, holder); // fails where the kernel asks for no such leave
  REQUIRE(write(to_holder = down[1], &byte, 1) == 1 && read(up[0], &byte, 1) == 1, "cannot hold the threads");
  return count;
}

static inline void release_threads(void) {
  if (holder) REQUIRE(!close(to_holder) && waitpid(holder, NULL, 0) == holder, "cannot release the threads");
}
