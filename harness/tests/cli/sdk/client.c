// A program with a profiler of its own, which holds our rocprofiler-sdk to its contract. `client CASE` runs one case.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../../../examples/sdk-tool/hsalab_sdk.h"

// Our header has AMD's numbers.
#define CONSTANT(name, value) _Static_assert(name == value, #name);
#define SIZE(type, bytes) _Static_assert(sizeof(type) == bytes, #type);
#define OFFSET(type, field, bytes) _Static_assert(offsetof(type, field) == bytes, #type "." #field);
#include "../../../../tracer/sdk/tests/layouts.h"

int hsa_init(void), hsa_shut_down(void), hsa_system_get_info(int, void *), hsa_signal_destroy(uint64_t);
int hsa_signal_create(int64_t, uint32_t, const void *, uint64_t *);
int64_t hsa_signal_load_relaxed(uint64_t);
int roctxRangePushA(const char *), roctxRangePop(void), roctxProfilerPause(uint64_t), roctxNameHipDevice(const char *, int);
void roctxMarkA(const char *);
int rocprofiler_configure_pc_sampling_service(), rocprofiler_create_counter_config();
int rocprofiler_at_intercept_table_registration(void (*)(int, uint64_t, uint64_t, void **, uint64_t, void *), int, void *);

#define EXPECT(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)
#define GIVES(status, call) EXPECT((call) == ROCPROFILER_STATUS_##status)
#define MUST(call) GIVES(SUCCESS, call)

typedef rocprofiler_buffer_tracing_hsa_api_record_t call_record;
enum { RECORD = sizeof(call_record), CORE = ROCPROFILER_BUFFER_TRACING_HSA_CORE_API };

static rocprofiler_context_id_t context;
static rocprofiler_buffer_id_t buffer;
static rocprofiler_client_id_t *client;
static rocprofiler_client_finalize_t finalize_now;
static void (*set_up)(void), (*tear_down)(void), (*in_delivery)(void);
static uint64_t signal_handle, records, deliveries, dropped, last_external, delivering_thread;

static int initialize(rocprofiler_client_finalize_t finalize, void *data) {
  finalize_now = finalize;
  MUST(rocprofiler_create_context(&context));
  set_up();
  MUST(rocprofiler_start_context(context));
  return 0;
}

static void finalize(void *data) {
  if (tear_down) tear_down();
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *text, uint32_t priority, rocprofiler_client_id_t *id) {
  static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
  EXPECT(version / 10000 == 1 && priority == 0 && id->size == sizeof *id);
  client = id;
  return &result;
}

static void force(void (*configuration)(void)) {
  set_up = configuration;
  MUST(rocprofiler_force_configure(configure));
}

static void start_hsa(void) { EXPECT(!hsa_init() && !hsa_signal_create(5, 0, NULL, &signal_handle)); }

static void load(int times) {
  while (times--) EXPECT(hsa_signal_load_relaxed(signal_handle) == 5);
}

static void count(rocprofiler_context_id_t owner, rocprofiler_buffer_id_t id, rocprofiler_record_header_t **headers, size_t number,
                  void *data, uint64_t drops) {
  EXPECT(owner.handle == context.handle && number > 0 && headers[0]->category == ROCPROFILER_BUFFER_CATEGORY_TRACING);
  records += number, deliveries++, dropped = drops, delivering_thread = gettid();
  last_external = ((call_record *)headers[number - 1]->payload)->correlation_id.external.value;
  if (in_delivery) in_delivery();
}

static int find_load(rocprofiler_buffer_tracing_kind_t kind, rocprofiler_tracing_operation_t operation, void *found) {
  const char *name;
  MUST(rocprofiler_query_buffer_tracing_kind_operation_name(kind, operation, &name, NULL));
  *(int *)found = operation;
  return !strcmp(name, "hsa_signal_load_relaxed");
}

static void buffer_loads(size_t size, size_t watermark, rocprofiler_buffer_policy_t policy) {
  int operation;
  MUST(rocprofiler_iterate_buffer_tracing_kind_operations(CORE, find_load, &operation));
  MUST(rocprofiler_create_buffer(context, size, watermark, policy, count, NULL, &buffer));
  MUST(rocprofiler_configure_buffer_tracing_service(context, CORE, &operation, 1, buffer));
}

static void with_small_buffer(void) { buffer_loads(4096, 10 * RECORD, ROCPROFILER_BUFFER_POLICY_LOSSLESS); }
static void flush(void) { MUST(rocprofiler_flush_buffer(buffer)); }
static void say_records(void) { printf("finalised with %lu records\n", records); }

static void watermark(void) {
  force(with_small_buffer), start_hsa(), load(25), flush();
  EXPECT(records == 25 && deliveries == 3 && dropped == 0 && delivering_thread != gettid());
  tear_down = say_records, load(17);
}

static void dawdle(void) { usleep(10); }

static void slow_callback(void) {
  force(with_small_buffer), start_hsa(), in_delivery = dawdle, load(60000), flush();
  EXPECT(records == 60000 && dropped == 0);
}

static double host_seconds(void) {
  struct timespec now;
  EXPECT(!syscall(SYS_clock_gettime, CLOCK_MONOTONIC_RAW, &now));
  return now.tv_sec + now.tv_nsec / 1e9;
}

// Longer than the mock waits before it takes a blocked program for deadlocked.
static void take_long(void) {
  for (double end = host_seconds() + 2; deliveries == 1 && host_seconds() < end;)
    if (getenv("SLEEPS")) usleep(1000);
}

static void long_callback(void) {
  force(with_small_buffer), start_hsa(), in_delivery = take_long, load(25), flush();
  EXPECT(records == 25);
}

static void with_discarding_buffer(void) { buffer_loads(4096, 8192, ROCPROFILER_BUFFER_POLICY_DISCARD); }

static void discard(void) {
  force(with_discarding_buffer), start_hsa(), load(100), flush();
  EXPECT(records == 4096 / RECORD && dropped == 100 - records);
}

static void reenter(void) {
  GIVES(ERROR_BUFFER_BUSY, rocprofiler_flush_buffer(buffer));
  GIVES(ERROR_BUFFER_BUSY, rocprofiler_destroy_buffer(buffer));
  load(1);
  MUST(rocprofiler_stop_context(context));
}

static void from_callback(void) {
  force(with_small_buffer), start_hsa(), in_delivery = reenter, load(3), flush(), load(3), flush();
  EXPECT(records == 3);
  MUST(rocprofiler_destroy_buffer(buffer));
  GIVES(ERROR_BUFFER_NOT_FOUND, rocprofiler_flush_buffer(buffer));
}

static uint64_t external_of_a_load(void) { return load(1), flush(), last_external; }

static void push(uint64_t thread, uint64_t id) {
  MUST(rocprofiler_push_external_correlation_id(context, thread, (rocprofiler_user_data_t){id}));
}

static void *with_own_ids(void *unused) {
  EXPECT(external_of_a_load() == 7);
  push(gettid(), 8), push(getpid(), 9);
  EXPECT(external_of_a_load() == 8);
  MUST(rocprofiler_pop_external_correlation_id(context, gettid(), NULL));
  EXPECT(external_of_a_load() == 9);
  return NULL;
}

static void external_ids(void) {
  pthread_t thread;
  rocprofiler_user_data_t popped;
  force(with_small_buffer), push(gettid(), 7), start_hsa();
  pthread_create(&thread, NULL, with_own_ids, NULL), pthread_join(thread, NULL);
  EXPECT(external_of_a_load() == 9);
  for (const uint64_t *expected = (uint64_t[]){9, 7, 0, 1}; *expected != 1; expected++) {
    MUST(rocprofiler_pop_external_correlation_id(context, gettid(), &popped));
    EXPECT(popped.value == *expected);
  }
  EXPECT(external_of_a_load() == 0);
  GIVES(ERROR_INVALID_ARGUMENT, rocprofiler_push_external_correlation_id(context, pthread_self(), popped));
}

static void ignore(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept, void *data) {}

static void with_mistakes(void) {
  rocprofiler_context_id_t other = context, unknown = {999};
  rocprofiler_buffer_id_t no_buffer = {0};
  int negative = -1, state, made = 1;
  EXPECT(!rocprofiler_is_initialized(&state) && state == -1);
  GIVES(ERROR_CONTEXT_ID_NOT_ZERO, rocprofiler_create_context(&other));
  GIVES(ERROR_INVALID_ARGUMENT, rocprofiler_create_context(NULL));
  GIVES(ERROR_CONTEXT_NOT_FOUND, rocprofiler_configure_callback_tracing_service(unknown, 1, NULL, 0, ignore, NULL));
  GIVES(ERROR_KIND_NOT_FOUND, rocprofiler_configure_callback_tracing_service(context, 99, NULL, 0, ignore, NULL));
  GIVES(ERROR_OPERATION_NOT_FOUND, rocprofiler_configure_callback_tracing_service(context, 1, &negative, 1, ignore, NULL));
  GIVES(ERROR_INVALID_ARGUMENT, rocprofiler_configure_callback_tracing_service(context, 1, NULL, 1, ignore, NULL));
  GIVES(ERROR_INVALID_ARGUMENT, rocprofiler_configure_callback_tracing_service(context, 1, NULL, 0, NULL, NULL));
  MUST(rocprofiler_configure_callback_tracing_service(context, 1, NULL, 0, ignore, NULL));
  GIVES(ERROR_SERVICE_ALREADY_CONFIGURED, rocprofiler_configure_callback_tracing_service(context, 1, NULL, 0, ignore, NULL));
  GIVES(ERROR_BUFFER_NOT_FOUND, rocprofiler_configure_buffer_tracing_service(context, CORE, NULL, 0, no_buffer));
  with_small_buffer();
  GIVES(ERROR_THREAD_NOT_FOUND, rocprofiler_assign_callback_thread(buffer, (rocprofiler_callback_thread_t){5}));
  MUST(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_SCRATCH_MEMORY, NULL, 0, buffer));
  GIVES(ERROR_NOT_IMPLEMENTED, rocprofiler_configure_pc_sampling_service(context, 0, 0, 0, 0, buffer, 0));
  GIVES(ERROR_NOT_IMPLEMENTED, rocprofiler_create_counter_config(0, NULL, 0, NULL));
  while (other.handle = 0, !(state = rocprofiler_create_context(&other))) made++;
  EXPECT(made == 31 && state == ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES);
}

static void mistakes(void) {
  rocprofiler_context_id_t late = {0};
  int state;
  GIVES(ERROR_CONFIGURATION_LOCKED, rocprofiler_create_context(&late));
  force(with_mistakes), start_hsa(), load(1), flush();
  EXPECT(records == 1 && !rocprofiler_is_initialized(&state) && state == 1);
  GIVES(ERROR_CONFIGURATION_LOCKED, rocprofiler_create_context(&late));
  GIVES(ERROR_CONFIGURATION_LOCKED, rocprofiler_force_configure((rocprofiler_configure_func_t)ignore));
  EXPECT(!strcmp(rocprofiler_get_status_name(17), "ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED") && !rocprofiler_get_status_name(999));
}

static void flush_and_finalize_again(void) { flush(), finalize_now(*client), say_records(); }

static void early_end(void) {
  int state;
  force(with_small_buffer), start_hsa(), load(4), tear_down = flush_and_finalize_again, finalize_now(*client), load(40);
  EXPECT(records == 4 && !rocprofiler_is_finalized(&state) && state == 1);
  GIVES(ERROR_FINALIZED, rocprofiler_flush_buffer(buffer));
  GIVES(ERROR_CONFIGURATION_LOCKED, rocprofiler_start_context(context));
}

static void late_start(void) {
  start_hsa(), load(3), force(with_small_buffer), load(4), flush();
  EXPECT(records == 4);
}

static void on_table(int kind, uint64_t version, uint64_t instance, void **tables, uint64_t number, void *data) {
  printf("table %d, instance %lu, %lu of them\n", kind, instance, number);
}

static void with_table_watcher(void) {
  with_small_buffer();
  MUST(rocprofiler_at_intercept_table_registration(on_table, 1, NULL));
}

static void restart(void) {
  force(with_table_watcher), start_hsa(), load(2), hsa_shut_down(), start_hsa(), load(3), hsa_shut_down(), flush();
  EXPECT(records == 5);
}

static void flush_and_say(void) { flush(), say_records(); }

static void in_child(void (*body)(void)) {
  int status;
  if (fflush(stdout), !fork()) body(), exit(0);
  EXPECT(wait(&status) > 0 && status == 0);
}

static void work_alone(void) { start_hsa(), load(2); }

static void forks(void) {
  force(with_small_buffer), tear_down = flush_and_say, in_child(work_alone);
  start_hsa(), load(3), in_child(flush);
}

static uint64_t boot_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static void timestamps(void) {
  rocprofiler_timestamp_t before, during, after;
  force(with_small_buffer), rocprofiler_get_timestamp(&before), start_hsa();
  uint64_t earlier = boot_time();
  load(1), rocprofiler_get_timestamp(&during), load(1);
  EXPECT(before <= earlier && earlier <= during && during <= boot_time());
  hsa_shut_down(), rocprofiler_get_timestamp(&after), flush();
  EXPECT(during <= after && after <= boot_time());
}

static int threads_announced, threads_started;
static void before_thread(rocprofiler_runtime_library_t library, void *data) { EXPECT(threads_announced++ == threads_started); }
static void after_thread(rocprofiler_runtime_library_t library, void *data) { threads_started++; }
static rocprofiler_buffer_id_t second_buffer;

static void with_two_threads(void) {
  rocprofiler_callback_thread_t thread;
  MUST(rocprofiler_at_internal_thread_create(before_thread, after_thread, ROCPROFILER_LIBRARY, NULL));
  with_small_buffer();
  MUST(rocprofiler_create_buffer(context, 4096, 4096, ROCPROFILER_BUFFER_POLICY_LOSSLESS, count, NULL, &second_buffer));
  MUST(rocprofiler_configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_MARKER_CORE_API, NULL, 0, second_buffer));
  MUST(rocprofiler_create_callback_thread(&thread));
  MUST(rocprofiler_assign_callback_thread(second_buffer, thread));
}

static void callback_threads(void) {
  force(with_two_threads), start_hsa(), load(1), roctxMarkA("here"), flush();
  uint64_t first = delivering_thread;
  MUST(rocprofiler_flush_buffer(second_buffer));
  EXPECT(records == 2 && delivering_thread != first && threads_started == 3);
}

static int show_argument(rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t operation, uint32_t position,
                         const void *address, int32_t stars, const char *type, const char *name, const char *text, int32_t followed,
                         void *data) {
  uint64_t value = stars ? *(const uint64_t *)address : 0;
  int is_address = !strncmp(text, "0x", 2);
  EXPECT(!is_address || strtoull(text, NULL, 16) == (followed ? *(uint64_t *)value : stars ? value : *(const uint64_t *)address));
  printf(" %s:%s%.*s=%s", name, type, followed, "**", is_address ? "ADDRESS" : text);
  return 0;
}

static void show_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept, void *data) {
  const char *name;
  if (record.phase != ROCPROFILER_CALLBACK_PHASE_EXIT) return;
  MUST(rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &name, NULL));
  printf("%s", name);
  MUST(rocprofiler_iterate_callback_tracing_kind_operation_args(record, show_argument, 1, NULL));
  // The result ends a payload of HSA or ROCTx.
  const char *end = (char *)record.payload + *(uint64_t *)record.payload;
  printf(" -> %d\n", *(int *)(end - 8));
}

static void with_shown_calls(void) {
  for (const int *kind = (int[]){1, 7, 8, 9, 21, 0}; *kind; kind++) {
    MUST(rocprofiler_configure_callback_tracing_service(context, *kind, NULL, 0, show_call, NULL));
  }
}

static void arguments(void) {
  char text[] = "outer";
  force(with_shown_calls);
  roctxRangePushA(text), strcpy(text, "gone"), roctxProfilerPause(0), roctxNameHipDevice(NULL, -2), roctxRangePop();
  start_hsa(), load(1), hsa_signal_create(-1, 1, NULL, (uint64_t *)8);
}

static rocprofiler_status_t show_agents(rocprofiler_agent_version_t version, const void **agents, size_t number, void *data) {
  for (size_t index = 0; index < number; index++) {
    const rocprofiler_agent_t *it = agents[index];
    EXPECT(it->size == sizeof *it && it->node_id == index && it->mem_banks_count > 0 && it->mem_banks[0].size_in_bytes > 0);
    EXPECT(it->io_links_count > 0 && it->io_links[0].node_from == index);
    if (it->type == ROCPROFILER_AGENT_TYPE_GPU) {
      printf("GPU %d: %s, %s, %u units of %u, seen by HSA %u and HIP %u\n", it->logical_node_type_id, it->name, it->product_name,
             it->cu_count, it->wave_front_size, it->runtime_visibility.hsa, it->runtime_visibility.hip);
    }
  }
  return ROCPROFILER_STATUS_ERROR_PERMISSION_DENIED;
}

static void agents(void) {
  GIVES(ERROR_PERMISSION_DENIED, rocprofiler_query_available_agents(1, show_agents, sizeof(rocprofiler_agent_t), NULL));
  GIVES(ERROR_INCOMPATIBLE_ABI, rocprofiler_query_available_agents(1, show_agents, sizeof(rocprofiler_agent_t) + 8, NULL));
  GIVES(ERROR_INVALID_ARGUMENT, rocprofiler_query_available_agents(2, show_agents, sizeof(rocprofiler_agent_t), NULL));
}

int main(int count, char **words) {
#define CASE(name) \
  if (!strcmp(words[1], #name)) return name(), 0;
  CASE(watermark) CASE(slow_callback) CASE(discard) CASE(from_callback) CASE(external_ids) CASE(mistakes) CASE(early_end)
  CASE(long_callback) CASE(late_start) CASE(restart) CASE(forks) CASE(callback_threads) CASE(arguments) CASE(agents) CASE(timestamps)
  return 2;
}
