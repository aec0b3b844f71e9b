// Prints a line for each case of code objects, executables and AMD's loader extension, so that two runtimes
// can be compared.   usage: executables FOLDER, where FOLDER holds the code objects of mock-runtime/isa.
// Each case runs in a child of its own, and a line ends in CRASH if the child died.
#define _GNU_SOURCE
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OURS "kernels.gfx90a.v4.co"
#define SHOW(x) printf(" %#llx", (unsigned long long)(x))
#define CASE(name) for (; begin(name); _exit(0))

// Shows what a query answers, as the bytes that it wrote.
#define SHOW_INFO(query, object, attribute)                         \
  do {                                                              \
    memset(answer, 0xa5, sizeof answer);                            \
    show_answer(attribute, query(object, attribute, (void *)answer)); \
  } while (0)

static hsa_agent_t cpu, gpu, no_agent;
static hsa_executable_t executable, no_executable;
static hsa_executable_symbol_t symbol;
static hsa_code_object_reader_t reader, no_reader;
static hsa_loaded_code_object_t loaded;
static hsa_code_object_t object, no_object;
static hsa_code_symbol_t code_symbol;
static hsa_ven_amd_loader_1_03_pfn_t loader;
static _Alignas(64) unsigned char file[65536], answer[256];
static size_t size;
static int imported;

static void show_answer(int attribute, hsa_status_t status) {
  int length = sizeof answer;
  while (length && answer[length - 1] == 0xa5) length--;
  printf(" %d=%#x:", attribute, status);
  for (int i = 0; !status && i < length; i++) printf("%02x", answer[i]);
}

static hsa_status_t note_agent(hsa_agent_t agent, void *unused) {
  hsa_device_type_t type;
  hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
  *(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
  return HSA_STATUS_SUCCESS;
}

static void read_file(const char *name) {
  ssize_t count = read(open(name, O_RDONLY), file, sizeof file);
  if (count <= 0) _exit(1);
  size = count;
}

// Returns true in the child, which has a runtime, an empty executable and the bytes of a code object.
static bool begin(const char *name) {
  printf("%s", name);
  if (fork() == 0) {
    alarm(60);
    if (hsa_init()) _exit(1);
    hsa_iterate_agents(note_agent, NULL);
    hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader);
    hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable);
    read_file(OURS);
    return true;
  }
  int status;
  wait(&status);
  puts(WIFSIGNALED(status) ? " CRASH" : status ? " FAILED" : "");
  return false;
}

static hsa_status_t define(const char *name) {
  return hsa_executable_agent_global_variable_define(executable, gpu, name, &imported);
}

static hsa_status_t load(hsa_agent_t agent) {
  hsa_code_object_reader_create_from_memory(file, size, &reader);
  return hsa_executable_load_agent_code_object(executable, agent, reader, NULL, &loaded);
}

static void load_and_freeze(void) {
  if (define("imported") || load(gpu) || hsa_executable_freeze(executable, NULL)) _exit(1);
}

static hsa_status_t find(const char *name) {
  return hsa_executable_get_symbol_by_name(executable, name, &gpu, &symbol);
}

static char *address_of(const char *name) {
  char *address = NULL;
  if (!find(name)) hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address);
  return address;
}

static uint64_t loaded_info(int attribute) {
  uint64_t value = 0;
  loader.hsa_ven_amd_loader_loaded_code_object_get_info(loaded, attribute, &value);
  return value;
}

static hsa_status_t count_symbol(hsa_executable_t owner, hsa_executable_symbol_t each, void *count) {
  ++*(int *)count;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t count_agent_symbol(hsa_executable_t owner, hsa_agent_t agent, hsa_executable_symbol_t each,
                                       void *count) {
  return count_symbol(owner, each, count);
}

static hsa_status_t show_loaded(hsa_executable_t owner, hsa_loaded_code_object_t each, void *status) {
  SHOW(each.handle == loaded.handle);
  return (intptr_t)status;
}

static hsa_status_t show_executable(hsa_executable_t each, void *status) {
  SHOW(each.handle == executable.handle);
  return (intptr_t)status;
}

static hsa_status_t show_code_symbol(hsa_code_object_t owner, hsa_code_symbol_t each, void *status) {
  for (int attribute = 0; attribute <= 20; attribute++) SHOW_INFO(hsa_code_symbol_get_info, each, attribute);
  return (intptr_t)status;
}

static hsa_status_t allocate(size_t bytes, hsa_callback_data_t status, void **address) {
  *address = malloc(bytes);
  return status.handle;
}

static void deserialize(void) { SHOW(hsa_code_object_deserialize(file, size, NULL, &object)); }

static void code_object_cases(void) {
  CASE("object.bad_arguments") {
    SHOW(hsa_code_object_deserialize(NULL, size, NULL, &object));
    SHOW(hsa_code_object_deserialize(file, 0, NULL, &object));
    SHOW(hsa_code_object_deserialize(file, size, NULL, NULL));
    SHOW(hsa_code_object_destroy(no_object));
    deserialize();
    SHOW(hsa_code_object_get_info(object, 0, NULL));
    SHOW(hsa_code_object_iterate_symbols(object, NULL, NULL));
    SHOW(hsa_code_object_get_symbol(object, NULL, &code_symbol));
    SHOW(hsa_code_object_get_symbol(object, "counter", NULL));
    SHOW(hsa_code_symbol_get_info(code_symbol, 0, NULL));
    SHOW(hsa_code_symbol_get_info(code_symbol, 0, answer));
  }
  CASE("object.zero_handle") { SHOW(hsa_code_object_get_info(no_object, 0, answer)); }
  CASE("object.destroy_unread") {
    deserialize();
    SHOW(hsa_code_object_destroy(object));
  }
  CASE("object.serialize") {
    void *copy;
    size_t length = 0;
    hsa_callback_data_t succeed = {0}, fail = {0x1008};
    size += 100;
    deserialize();
    SHOW(hsa_code_object_serialize(object, NULL, succeed, NULL, &copy, &length));
    SHOW(hsa_code_object_serialize(object, allocate, succeed, NULL, NULL, &length));
    SHOW(hsa_code_object_serialize(object, allocate, succeed, NULL, &copy, NULL));
    SHOW(hsa_code_object_serialize(object, allocate, fail, NULL, &copy, &length));
    SHOW(hsa_code_object_serialize(object, allocate, succeed, NULL, &copy, &length));
    SHOW(size - length);
    SHOW(length && !memcmp(copy, file, length));
    SHOW(hsa_code_object_destroy(object));
  }
  for (int attribute = 0; attribute <= 6; attribute++) CASE("object.info") {
    deserialize();
    SHOW_INFO(hsa_code_object_get_info, object, attribute);
  }
  CASE("object.symbols") {
    deserialize();
    SHOW(hsa_code_object_iterate_symbols(object, show_code_symbol, NULL));
    SHOW(hsa_code_object_iterate_symbols(object, show_code_symbol, (void *)HSA_STATUS_INFO_BREAK));
  }
  CASE("object.symbol_by_name") {
    const char *names[] = {"add.kd", "add", "counter", "hidden", "imported", ""};
    deserialize();
    for (int i = 0; i < 6; i++) SHOW(hsa_code_object_get_symbol(object, names[i], &code_symbol));
    SHOW(hsa_code_object_get_symbol_from_name(object, "", "counter", &code_symbol));
    SHOW(hsa_code_object_get_symbol_from_name(object, "module", "counter", &code_symbol));
  }
  CASE("object.load") {
    deserialize();
    define("imported");
    SHOW(hsa_executable_load_code_object(no_executable, gpu, object, NULL));
    SHOW(hsa_executable_load_code_object(executable, gpu, no_object, NULL));
    SHOW(hsa_executable_load_code_object(executable, gpu, object, NULL));
    SHOW(find("add.kd"));
  }
}

static void loading_cases(void) {
  const char *files[] = {OURS, "kernels.gfx90a.v3.co", "kernels.gfx942.v5.co", "kernels.cl"};
  for (int i = 0; i < 4; i++) CASE(files[i]) {
    read_file(files[i]);
    define("imported");
    SHOW(load(gpu));
  }
  CASE("load.on_cpu") { SHOW(load(cpu)); }
  CASE("load.zero_agent") { SHOW(load(no_agent)); }
  CASE("load.for_program") {
    hsa_code_object_reader_create_from_memory(file, size, &reader);
    SHOW(hsa_executable_load_program_code_object(executable, reader, NULL, NULL));
  }
  CASE("load.zero_handles") {
    SHOW(hsa_executable_load_agent_code_object(executable, gpu, no_reader, NULL, NULL));
    SHOW(hsa_executable_load_agent_code_object(no_executable, gpu, no_reader, NULL, NULL));
    SHOW(hsa_code_object_reader_destroy(no_reader));
    SHOW(hsa_executable_freeze(no_executable, NULL));
    SHOW(hsa_executable_destroy(no_executable));
    SHOW(hsa_executable_get_info(no_executable, 1, answer));
    SHOW(hsa_executable_symbol_get_info(symbol, 0, answer));
  }
  CASE("load.twice") {
    define("imported");
    SHOW(load(gpu));
    SHOW(load(gpu));
  }
  CASE("load.frozen") {
    load_and_freeze();
    SHOW(load(gpu));
    SHOW(define("late"));
    SHOW(hsa_executable_freeze(executable, NULL));
    for (int attribute = 0; attribute <= 4; attribute++) SHOW_INFO(hsa_executable_get_info, executable, attribute);
  }
  CASE("reader.files") {
    SHOW(hsa_code_object_reader_create_from_file(-1, &reader));
    SHOW(hsa_code_object_reader_create_from_file(999, &reader));
    SHOW(hsa_code_object_reader_create_from_file(open(OURS, O_RDONLY), NULL));
    SHOW(hsa_code_object_reader_create_from_file(open(OURS, O_RDONLY), &reader));
    define("imported");
    SHOW(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, &loaded));
    SHOW_INFO(loader.hsa_ven_amd_loader_loaded_code_object_get_info, loaded, 12);
    SHOW(loaded_info(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE));
  }
}

static void variable_cases(void) {
  CASE("variable.undefined") { SHOW(load(gpu)); }
  CASE("variable.defined_for_program_only") {
    SHOW(hsa_executable_global_variable_define(executable, "imported", &imported));
    SHOW(load(gpu));
  }
  CASE("variable.defined_readonly") {
    SHOW(hsa_executable_readonly_variable_define(executable, gpu, "imported", &imported));
    SHOW(load(gpu));
  }
  CASE("variable.defined_twice") {
    SHOW(define(NULL));
    SHOW(define("counter"));
    SHOW(define("counter"));
    SHOW(define("imported"));
    SHOW(load(gpu));
  }
  CASE("variable.null_address") {
    SHOW(hsa_executable_global_variable_define(executable, "a", NULL));
    SHOW(hsa_executable_agent_global_variable_define(executable, gpu, "a", NULL));
  }
  CASE("variable.values_and_relocations") {
    char *pointers[2];
    int counter;
    load_and_freeze();
    SHOW(hsa_memory_copy(pointers, address_of("pointers"), sizeof pointers));
    SHOW(hsa_memory_copy(&counter, address_of("counter"), sizeof counter));
    SHOW(counter);
    SHOW(pointers[0] - address_of("counter"));
    SHOW(pointers[1] == (char *)&imported);
  }
  const char *names[] = {"add.kd", "reverse.kd", "counter", "zeroed", "imported", "hidden"};
  for (int i = 0; i < 6; i++) CASE(names[i]) {
    load_and_freeze();
    if (find(names[i])) _exit(0);
    for (int attribute = 0; attribute <= 19; attribute++)
      SHOW_INFO(hsa_executable_symbol_get_info, symbol, attribute);
  }
  CASE("symbol.iterate") {
    int all = 0, program = 0, agent = 0;
    hsa_executable_global_variable_define(executable, "shared", &imported);
    load_and_freeze();
    SHOW(hsa_executable_iterate_symbols(executable, count_symbol, &all));
    SHOW(hsa_executable_iterate_program_symbols(executable, count_symbol, &program));
    SHOW(hsa_executable_iterate_agent_symbols(executable, gpu, count_agent_symbol, &agent));
    SHOW(hsa_executable_iterate_agent_symbols(executable, cpu, count_agent_symbol, &agent));
    SHOW(hsa_executable_iterate_agent_symbols(executable, no_agent, count_agent_symbol, &agent));
    printf(" %d %d %d", all, program, agent);
    SHOW(find("shared"));
    SHOW(hsa_executable_get_symbol(executable, NULL, "shared", gpu, 0, &symbol));
    SHOW(hsa_executable_get_symbol(executable, NULL, "counter", gpu, 0, &symbol));
    SHOW(hsa_executable_get_symbol_by_name(executable, "shared", &no_agent, &symbol));
  }
}

static void loader_cases(void) {
  CASE("loader.info") {
    load_and_freeze();
    int attributes[] = {0, 2, 4, 6, 7, 10, 13};
    for (int i = 0; i < 7; i++)
      SHOW_INFO(loader.hsa_ven_amd_loader_loaded_code_object_get_info, loaded, attributes[i]);
    SHOW(loaded_info(1) == executable.handle && loaded_info(3) == gpu.handle);
    SHOW(loaded_info(5) == (uintptr_t)file);
    SHOW(loaded_info(8) - loaded_info(9));
    SHOW(address_of("add.kd") - loaded_info(9));
    SHOW(loader.hsa_ven_amd_loader_loaded_code_object_get_info((hsa_loaded_code_object_t){0}, 1, answer));
  }
  CASE("loader.addresses") {
    const void *host;
    hsa_executable_t owner;
    load_and_freeze();
    char *end = (char *)(loaded_info(9) + loaded_info(10));
    char *addresses[] = {address_of("counter"), end - 1, NULL, (char *)file};
    for (int i = 0; i < 4; i++) {
      SHOW(loader.hsa_ven_amd_loader_query_host_address(addresses[i], &host));
      SHOW(loader.hsa_ven_amd_loader_query_executable(addresses[i], &owner));
    }
  }
  CASE("loader.segments") {
    hsa_ven_amd_loader_segment_descriptor_t segments[8] = {0};
    size_t count = 0, room = 8;
    load_and_freeze();
    SHOW(loader.hsa_ven_amd_loader_query_segment_descriptors(NULL, NULL));
    SHOW(loader.hsa_ven_amd_loader_query_segment_descriptors(segments, &count));
    SHOW(loader.hsa_ven_amd_loader_query_segment_descriptors(segments, &room));
    SHOW(loader.hsa_ven_amd_loader_query_segment_descriptors(NULL, &count));
    SHOW(loader.hsa_ven_amd_loader_query_segment_descriptors(segments, &count));
    printf(" %zu %zu %zu", count, segments->segment_size, segments->code_object_storage_size);
  }
  CASE("loader.iterate") {
    load_and_freeze();
    SHOW(loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, show_loaded, (void *)1));
    SHOW(loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(no_executable, show_loaded, NULL));
    SHOW(loader.hsa_ven_amd_loader_iterate_executables(NULL, NULL));
    SHOW(loader.hsa_ven_amd_loader_iterate_executables(show_executable, NULL));
  }
}

int main(int argc, char **argv) {
  if (argc != 2 || chdir(argv[1])) return fputs("usage: executables FOLDER\n", stderr), 2;
  setbuf(stdout, NULL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  code_object_cases();
  loading_cases();
  variable_cases();
  loader_cases();
}
