// Makes the HSA calls on standard input, one a line, and prints each with what it returned and wrote.
// Addresses and handles are printed by name, so that two runtimes can be compared as text.
//
// A line is `[void|long] FUNCTION ARGUMENT...`; without the first word the result has 32 bits. Arguments:
//
//   7  -1  0x10     a number                      "text"      a string
//   [a,b]  {a,b}    64-bit and 32-bit arrays      NAME+8      an address and an offset
//   cpu gpu0 gpu1   agents                        gpu0.fine   a pool: fine, kernarg, coarse or group
//   isa cache wavefront   those of gpu0           host        memory that the runtime does not know
//   out             print the bytes written       size        print only how many were written
//   info            print the pointer info        string      print the text pointed to, up to a colon
//   count  stop     callbacks that go on or break freed       a deallocation callback
//   &x              keep the new object as x      x           use it; with no x, the call is skipped
//   ~x              forget x if the call succeeds !x          set signal x to 1, and await 0 on success
//
// `peek ADDRESS` prints the first bytes there, and `fields QUEUE` a queue's public fields.
#define _GNU_SOURCE
#include <ctype.h>
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 11, MAX_NAMES = 128, ROOM = 1024, UNWRITTEN = 0xa5, CONTENTS = 64, SECONDS = 20 };

typedef uint64_t word;
typedef word function(word, word, word, word, word, word, word, word, word, word, word);

static struct name {
  char text[24];
  word value;
} names[MAX_NAMES];

static struct argument {
  const char *text;
  union {
    unsigned char bytes[ROOM];
    word words[ROOM / 8];
    uint32_t halves[ROOM / 4];
    hsa_amd_pointer_info_t info;
  };
} arguments[MAX_ARGUMENTS];

static unsigned char host[1 << 16] __attribute__((aligned(4096)));
static bool is_skipped;
static int visits;

static bool is(const char *text, const char *other) { return strcmp(text, other) == 0; }

// The place of a named value. Zero means that there is no such object.
static word *named(const char *text) {
  struct name *name = names;
  while (*name->text && !is(name->text, text))
    if (++name == names + MAX_NAMES) abort();
  snprintf(name->text, sizeof name->text, "%s", text);
  return &name->value;
}

static bool print_name(word value) {
  for (struct name *name = names; value > 0xffff && *name->text; name++)
    if (name->value == value) return printf(" %s", name->text);
  return false;
}

static void print_address(word value) {
  if (!print_name(value)) printf(value ? " other" : " null");
}

static hsa_status_t count(word object, void *data) { return visits++, HSA_STATUS_SUCCESS; }
static hsa_status_t stop(word object, void *data) { return visits++, HSA_STATUS_INFO_BREAK; }
static void freed(void *address, void *data) { printf(" freed(%ld)", (long)data); }

static hsa_status_t keep_first(word object, void *name) {
  *named(name) = object;
  return HSA_STATUS_INFO_BREAK;
}

static hsa_status_t name_pool(hsa_amd_memory_pool_t pool, void *agent) {
  static const char *kinds[] = {"group", NULL, "fine", "kernarg", "coarse", NULL, NULL, NULL, "extended"};
  uint32_t flags = 0;
  char text[24];
  hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
  snprintf(text, sizeof text, "%s.%s", (char *)agent, kinds[flags]);
  *named(text) = pool.handle;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t name_agent(hsa_agent_t agent, void *gpus) {
  hsa_device_type_t type;
  char text[16] = "cpu";
  hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
  if (type == HSA_DEVICE_TYPE_GPU) snprintf(text, sizeof text, "gpu%d", (*(int *)gpus)++);
  *named(text) = agent.handle;
  return hsa_amd_agent_iterate_memory_pools(agent, name_pool, text);
}

// Names the runtime's own objects while it runs, and forgets every object when it has stopped.
static void follow_lifecycle(void) {
  int gpus = 0;
  if (hsa_iterate_agents(name_agent, &gpus) != HSA_STATUS_SUCCESS) memset(names, 0, sizeof names);
  if (gpus) {
    hsa_agent_t gpu = {*named("gpu0")};
    hsa_agent_iterate_isas(gpu, (void *)keep_first, "isa");
    hsa_agent_iterate_caches(gpu, (void *)keep_first, "cache");
    hsa_isa_iterate_wavefronts((hsa_isa_t){*named("isa")}, (void *)keep_first, "wavefront");
  }
  *named("host") = (word)host;
  *named("count") = (word)count;
  *named("stop") = (word)stop;
  *named("freed") = (word)freed;
}

static word scalar(const char *text) {
  if (!isalpha(*text)) return strtoull(text, NULL, 0);
  char name[24] = "";
  long offset = 0;
  sscanf(text, "%23[^+]+%li", name, &offset);
  is_skipped |= !*named(name);
  return *named(name) + offset;
}

static word prepare(struct argument *argument, char *text) {
  argument->text = text;
  memset(argument->bytes, UNWRITTEN, ROOM);
  if (*text == '[' || *text == '{') {
    char *rest = text + 1, *item;
    for (int index = 0; (item = strtok_r(rest, ",]}", &rest)); index++)
      if (*text == '[') argument->words[index] = scalar(item);
      else argument->halves[index] = scalar(item);
  } else if (*text == '"') {
    *strrchr(text, '"') = 0;
    return (word)(text + 1);
  } else if (*text == '~' || *text == '!') {
    word value = scalar(text + 1);
    if (*text == '!' && value) hsa_signal_store_screlease((hsa_signal_t){value}, 1);
    return value;
  } else if (is(text, "info")) {
    argument->info.size = sizeof argument->info;
  } else if (*text != '&' && !is(text, "out") && !is(text, "size") && !is(text, "string")) {
    return scalar(text);
  }
  return (word)argument->bytes;
}

static void print_bytes(const unsigned char *bytes, int size) {
  printf(" <");
  for (int index = 0; index < size; index++) printf("%02x", bytes[index]);
  printf(">");
}

static void print_info(const hsa_amd_pointer_info_t *info) {
  printf(" type %d", info->type);
  if (info->type == HSA_EXT_POINTER_TYPE_UNKNOWN) return;
  printf(" size %zu data %ld", info->sizeInBytes, (long)info->userData);
  print_address((word)info->hostBaseAddress);
  print_address(info->agentOwner.handle);
  printf(info->agentBaseAddress == info->hostBaseAddress ? " one address" : " two addresses");
}

static void report_output(const struct argument *argument) {
  int size = ROOM;
  while (size && argument->bytes[size - 1] == UNWRITTEN) size--;
  if (is(argument->text, "size")) printf(" %d bytes", size);
  if (is(argument->text, "out") && !(size == 8 && print_name(*argument->words))) print_bytes(argument->bytes, size);
}

static void report_success(const struct argument *argument) {
  const char *text = argument->text, *string = (char *)*argument->words;
  if (is(text, "info")) print_info(&argument->info);
  if (is(text, "string")) printf(" %.*s", (int)strcspn(string, ":"), string);
  if (*text == '~') *named(text + 1) = 0;
  if (*text == '&') *named(text + 1) = *argument->words;
  if (*text == '!') {
    hsa_signal_t signal = {*named(text + 1)};
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {}
  }
}

static void call(const char *name, const char *type, const word *values, int count) {
  function *callee = dlsym(RTLD_DEFAULT, name);
  if (!callee) abort();
  visits = 0;
  // Every argument of these functions travels as one word, and spare ones are ignored.
  word result = callee(values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7],
                       values[8], values[9], values[10]);
  if (is(type, "long")) printf(" %ld", (long)result);
  if (is(type, "")) printf(" %#x", (uint32_t)result);
  if (visits) printf(" visited %d", visits);
  for (int index = 0; index < count; index++) {
    report_output(&arguments[index]);
    if ((uint32_t)result == HSA_STATUS_SUCCESS) report_success(&arguments[index]);
  }
  if (is(name, "hsa_init") || is(name, "hsa_shut_down")) follow_lifecycle();
  // What a new allocation holds is not defined.
  if (strstr(name, "_allocate") && (uint32_t)result == HSA_STATUS_SUCCESS)
    hsa_memory_copy((void *)*arguments[count - 1].words, host + sizeof host - CONTENTS, CONTENTS);
}

static void print_fields(const hsa_queue_t *queue) {
  printf(" type %u features %u size %u", queue->type, queue->features, queue->size);
}

static void interpret(char *line) {
  char *name = strtok_r(line, " ", &line), *type = "", *text;
  if (is(name, "void") || is(name, "long")) type = name, name = strtok_r(line, " ", &line);
  word values[MAX_ARGUMENTS] = {0};
  int count = 0;
  is_skipped = false;
  for (; count < MAX_ARGUMENTS && (text = strtok_r(line, " ", &line)); count++)
    values[count] = prepare(&arguments[count], text);

  if (is_skipped) printf(" skipped");
  else if (is(name, "peek")) print_bytes((void *)*values, CONTENTS);
  else if (is(name, "fields")) print_fields((void *)*values);
  else call(name, type, values, count);
}

int main(void) {
  setbuf(stdout, NULL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (size_t index = 0; index < sizeof host; index++) host[index] = index % 251;
  follow_lifecycle();
  for (char line[ROOM]; scanf(" %1023[^\n]", line) == 1; putchar('\n')) {
    alarm(SECONDS);
    printf("%s ->", line);
    interpret(line);
  }
  _exit(0);
}
