// sharing CASE: a parent exports, and its child imports. Each has a runtime of its own, and checks what it sees.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../tools/hsa.h"

typedef struct {
  uint32_t words[8];
} ipc_handle;

struct access {
  int permissions;
  handle agent;
};

int hsa_amd_agent_iterate_memory_pools(handle agent, int (*visit)(handle pool, void *data), void *data);
int hsa_amd_memory_pool_allocate(handle pool, size_t size, uint32_t flags, void *pointer);
int hsa_amd_memory_pool_free(void *pointer);
int hsa_memory_copy(void *to, const void *from, size_t size);
int hsa_amd_signal_create(int64_t value, uint32_t count, const handle *consumers, uint64_t attributes, handle *signal);
int hsa_amd_signal_async_handler(handle signal, int condition, int64_t value, bool (*handler)(int64_t, void *), void *data);
void hsa_signal_subtract_screlease(handle signal, int64_t value);
int64_t hsa_signal_load_scacquire(handle signal);
int hsa_amd_ipc_memory_create(void *pointer, size_t size, ipc_handle *out);
int hsa_amd_ipc_memory_attach(const ipc_handle *, size_t size, uint32_t count, const handle *agents, void *pointer);
int hsa_amd_ipc_memory_detach(void *pointer);
int hsa_amd_ipc_signal_create(handle signal, ipc_handle *out);
int hsa_amd_ipc_signal_attach(const ipc_handle *, handle *signal);
int hsa_amd_portable_export_dmabuf(const void *pointer, size_t size, int *descriptor, uint64_t *offset);
int hsa_amd_portable_close_dmabuf(int descriptor);
int hsa_amd_interop_map_buffer(uint32_t count, handle *agents, int descriptor, uint32_t flags, size_t *size, void *pointer,
                               size_t *metadata_size, const void **metadata);
int hsa_amd_interop_unmap_buffer(void *pointer);
int hsa_amd_vmem_address_reserve(void *pointer, size_t size, uint64_t address, uint64_t flags);
int hsa_amd_vmem_handle_create(handle pool, size_t size, int type, uint64_t flags, handle *memory);
int hsa_amd_vmem_handle_release(handle memory);
int hsa_amd_vmem_map(void *address, size_t size, size_t offset, handle memory, uint64_t flags);
int hsa_amd_vmem_set_access(void *address, size_t size, const struct access *list, size_t count);
int hsa_amd_vmem_export_shareable_handle(int *descriptor, handle memory, uint64_t flags);
int hsa_amd_vmem_import_shareable_handle(int descriptor, handle *memory);

enum { EQUAL = 0, IPC = 2, READ_WRITE = 3, INVALID_ARGUMENT = 0x1001, INCOMPATIBLE_ARGUMENTS = 0x100d };
enum { SIZE = 100000, LAST = SIZE - 1, PART = 64 << 10 };

#define EXPECT(condition) CHECK(!(condition))

static int peer;
static handle gpu, pool;

static int note_first(handle candidate, void *unused) {
  if (!pool) pool = candidate;
  return 0;
}

// Sends a handle and a descriptor, either of which the receiver may ignore.
static void tell(ipc_handle words, int descriptor) {
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
  struct msghdr message = {NULL, 0, &(struct iovec){&words, sizeof words}, 1, control, sizeof control};
  *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
  memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &descriptor, sizeof descriptor);
  EXPECT(sendmsg(peer, &message, 0) == sizeof words);
}

static int hear(ipc_handle *words) {
  int descriptor;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)];
  struct msghdr message = {NULL, 0, &(struct iovec){words, sizeof *words}, 1, control, sizeof control};
  EXPECT(recvmsg(peer, &message, 0) == sizeof *words);
  memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof descriptor);
  return descriptor;
}

static void pass_turn(void) { tell((ipc_handle){0}, STDERR_FILENO); }
static void await_turn(void) { close(hear(&(ipc_handle){0})); }
static void await(handle signal, int64_t value) {
  while (hsa_signal_wait_scacquire(signal, EQUAL, value, UINT64_MAX, 0) != value) continue;
}

static char *allocate(void) {
  char *bytes;
  CHECK(hsa_amd_memory_pool_allocate(pool, SIZE, 0, &bytes));
  bytes[0] = 1, bytes[LAST] = 2;
  return bytes;
}

static char *map(handle memory) {
  char *bytes;
  CHECK(hsa_amd_vmem_address_reserve(&bytes, PART, 0, 0));
  CHECK(hsa_amd_vmem_map(bytes, PART, 0, memory, 0));
  CHECK(hsa_amd_vmem_set_access(bytes, PART, &(struct access){READ_WRITE, gpu}, 1));
  return bytes;
}

static void export_memory(void) {
  ipc_handle exported;
  char *bytes = allocate();
  EXPECT(hsa_amd_ipc_memory_create(bytes + 1, SIZE - 1, &exported) == INVALID_ARGUMENT);
  CHECK(hsa_amd_ipc_memory_create(bytes, SIZE, &exported));
  tell(exported, STDERR_FILENO), await_turn();
  EXPECT(bytes[0] == 1 && bytes[SIZE / 2] == 3);
  CHECK(hsa_amd_memory_pool_free(bytes));
  // It gets the freed one's descriptor, and must not be taken for that.
  CHECK(hsa_amd_ipc_memory_create(allocate(), SIZE, &exported));
  pass_turn(), await_turn();
}

static void import_memory(void) {
  ipc_handle exported, zeros = {0};
  char *bytes, *other, copy[2];
  handle signal;
  hear(&exported);
  CHECK(hsa_amd_ipc_memory_attach(&exported, SIZE, 1, &gpu, &bytes));
  EXPECT(bytes[0] == 1 && bytes[SIZE / 2] == 0 && bytes[LAST] == 2);
  EXPECT(hsa_amd_ipc_signal_attach(&exported, &signal) == INVALID_ARGUMENT);
  EXPECT(hsa_amd_ipc_memory_attach(&zeros, SIZE, 0, NULL, &other) == INVALID_ARGUMENT);
  bytes[SIZE / 2] = 3;
  pass_turn(), await_turn();
  EXPECT(hsa_amd_ipc_memory_attach(&exported, SIZE, 0, NULL, &other) == INVALID_ARGUMENT);
  CHECK(hsa_memory_copy(copy, bytes + LAST, 1));
  EXPECT(copy[0] == 2);
  CHECK(hsa_memory_copy(copy, bytes + LAST, 2));
  CHECK(hsa_amd_ipc_memory_detach(bytes));
  EXPECT(hsa_amd_ipc_memory_detach(bytes) == INVALID_ARGUMENT);
  pass_turn();
}

static void export_signal(void) {
  ipc_handle exported;
  handle ordinary, signal;
  CHECK(hsa_signal_create(7, 0, NULL, &ordinary));
  EXPECT(hsa_amd_ipc_signal_create(ordinary, &exported) == INVALID_ARGUMENT);
  CHECK(hsa_amd_signal_create(3, 0, NULL, IPC, &signal));
  CHECK(hsa_amd_ipc_signal_create(signal, &exported));
  tell(exported, STDERR_FILENO);
  await(signal, 2);
  hsa_signal_store_screlease(signal, 0);
  CHECK(hsa_signal_destroy(signal));
  CHECK(hsa_amd_signal_create(9, 0, NULL, IPC, &signal));
  EXPECT(hsa_signal_load_scacquire(ordinary) == 7);
  pass_turn();
}

static bool count_down(int64_t value, void *done) {
  hsa_signal_subtract_screlease(*(handle *)done, 1);
  return false;
}

// One packet completes the signal. The next packet and a handler wait until the parent has answered through it.
static void import_signal(void) {
  ipc_handle exported;
  handle signal, done;
  hear(&exported);
  CHECK(hsa_amd_ipc_signal_attach(&exported, &signal));
  CHECK(hsa_signal_create(2, 0, NULL, &done));
  CHECK(hsa_amd_signal_async_handler(signal, EQUAL, 0, count_down, &done));
  struct queue *queue = new_queue();
  hsa_queue_add_write_index_relaxed(queue, 2);
  queue->ring[0] = (struct packet){BARRIER_AND, .completion = signal};
  queue->ring[1] = (struct packet){BARRIER_AND, .dependencies = {signal}, .completion = done};
  hsa_signal_store_screlease(queue->doorbell, 1);
  await(done, 0), await_turn();
  EXPECT(hsa_signal_load_scacquire(signal) == 0);
  CHECK(hsa_signal_destroy(signal));
}

static void export_descriptors(void) {
  int descriptor;
  uint64_t offset;
  handle memory;
  char *allocated = allocate();
  CHECK(hsa_amd_portable_export_dmabuf(allocated + 4096, 8, &descriptor, &offset));
  EXPECT(offset == 4096);
  tell((ipc_handle){0}, descriptor);
  CHECK(hsa_amd_portable_close_dmabuf(descriptor));

  CHECK(hsa_amd_vmem_handle_create(pool, PART, 0, 0, &memory));
  char *before = map(memory);
  before[PART - 1] = 4;
  CHECK(hsa_amd_vmem_export_shareable_handle(&descriptor, memory, 0));
  tell((ipc_handle){0}, descriptor), await_turn();
  EXPECT(allocated[1] == 5 && before[0] == 6 && map(memory)[0] == 6);
}

static void import_descriptors(void) {
  char *bytes;
  size_t size;
  handle memory;
  CHECK(hsa_amd_interop_map_buffer(1, &gpu, hear(&(ipc_handle){0}), 0, &size, &bytes, NULL, NULL));
  EXPECT(size == SIZE && bytes[LAST] == 2);
  bytes[1] = 5;
  CHECK(hsa_amd_interop_unmap_buffer(bytes));

  EXPECT(hsa_amd_vmem_import_shareable_handle(peer, &memory) == INCOMPATIBLE_ARGUMENTS);
  int descriptor = hear(&(ipc_handle){0});
  CHECK(hsa_amd_vmem_import_shareable_handle(descriptor, &memory));
  close(descriptor);
  bytes = map(memory);
  CHECK(hsa_amd_vmem_handle_release(memory));
  EXPECT(bytes[PART - 1] == 4);
  bytes[0] = 6;
  pass_turn();
}

int main(int count, char **words) {
  int sockets[2], ended;
  CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
  bool is_child = fork() == 0;
  peer = sockets[is_child];
  close(sockets[!is_child]);
  CHECK(hsa_init());
  CHECK(hsa_amd_agent_iterate_memory_pools(gpu = find_gpu(), note_first, NULL));
  if (!strcmp(words[1], "memory")) is_child ? import_memory() : export_memory();
  else if (!strcmp(words[1], "signal")) is_child ? import_signal() : export_signal();
  else if (!strcmp(words[1], "descriptors")) is_child ? import_descriptors() : export_descriptors();
  else return 2;
  return !is_child && (wait(&ended) < 0 || ended != 0);
}
