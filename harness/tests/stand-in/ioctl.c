// The driver's ioctls, matched on number alone because argument sizes grew between releases.
#include "stand-in.h"

int logging;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue queues[MAX_QUEUES];
static struct pinned_range pinned[MAX_PINNED];

void *host_address(u64 a) {
  for (int i = 0; i < MAX_PINNED; i++)
    if (a - pinned[i].va < pinned[i].size) return (void *)(a - pinned[i].va + pinned[i].cpu);
  return (void *)a;
}

static int handle_ioctl(int nr, void *raw) {
  // Offsets in the memfd: event page at 1 MiB, buffers from 16 MiB, doorbells at 2^45 (old thunks need the
  // low 32 bits clear).
  static u64 next_offset = 1 << 24;
  LOG("ioctl %#x\n", nr);
  switch (nr) {
  case _IOC_NR(AMDKFD_IOC_GET_VERSION): {
    struct kfd_ioctl_get_version_args *args = raw;
    args->major_version = 1;
    args->minor_version = atoi(getenv("KFDSHIM_MINOR") ?: "16");
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS): {
    struct kfd_ioctl_get_clock_counters_args *args = raw;
    args->system_clock_counter = args->cpu_clock_counter = now_ns();
    args->gpu_clock_counter = args->system_clock_counter / 10;
    args->system_clock_freq = 1000000000;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): {
    struct kfd_ioctl_get_process_apertures_new_args *args = raw;
    u32 n = 0;
    char path[4096];
    struct kfd_process_device_apertures *apertures = (void *)args->kfd_process_device_apertures_ptr;
    for (; n < args->num_of_nodes &&
           (snprintf(path, sizeof path, "%s/nodes/%u", getenv("KFDSHIM_TOPO"), n + 1), !access(path, F_OK));
         n++)
      apertures[n] = (struct kfd_process_device_apertures){
          1ull << 48, (1ull << 48) + 0xffffffff, 2ull << 48, (2ull << 48) + 0xffffffff,
          1 << 24,    (1ull << 47) - 1,          1001 + n};
    args->num_of_nodes = n;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): {
    struct kfd_ioctl_create_event_args *args = raw;
    int is_signal = args->event_type == KFD_IOC_EVENT_SIGNAL, i = is_signal ? 1 : 4096,
        end = is_signal ? 4096 : MAX_EVENTS;
    while (i < end && events[i].used) i++;
    if (i == end) return ENOSPC;
    events[i].used = events[i].age = 1;
    events[i].signaled = 0;
    events[i].type = args->event_type;
    events[i].autoreset = args->auto_reset;
    args->event_id = args->event_trigger_data = i;
    if (is_signal) args->event_slot_index = i, args->event_page_offset = 1 << 20;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT): {
    struct kfd_ioctl_destroy_event_args *args = raw;
    events[args->event_id % MAX_EVENTS].used = 0;
    events[args->event_id % MAX_EVENTS].age++;
    announce_event_change();
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_SET_EVENT): {
    struct kfd_ioctl_set_event_args *args = raw;
    pthread_mutex_unlock(&lock);
    set_event(args->event_id);
    pthread_mutex_lock(&lock);
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_RESET_EVENT): {
    struct kfd_ioctl_reset_event_args *args = raw;
    events[args->event_id % MAX_EVENTS].signaled = 0;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS): {
    struct kfd_ioctl_wait_events_args *args = raw;
    return wait_events(args);
  }
  case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): {
    struct kfd_ioctl_alloc_memory_of_gpu_args *args = raw;
    if (!args->size) return EINVAL;
    if (args->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR && args->va_addr != args->mmap_offset) {
      int i = 0;
      while (i < MAX_PINNED && pinned[i].size) i++;
      if (i == MAX_PINNED) return ENOMEM;
      pinned[i].handle = next_offset;
      pinned[i].va = args->va_addr;
      pinned[i].cpu = args->mmap_offset;
      pinned[i].size = args->size;
    }
    args->handle = next_offset;
    if (!(args->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)) args->mmap_offset = next_offset;
    next_offset += (args->size + 4095) & ~4095ull;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU): {
    struct kfd_ioctl_free_memory_of_gpu_args *args = raw;
    for (int i = 0; i < MAX_PINNED; i++)
      if (pinned[i].handle == args->handle) pinned[i].size = 0; // pages stay in the memfd until exit
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU): {
    struct kfd_ioctl_map_memory_to_gpu_args *args = raw;
    args->n_success = args->n_devices;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
    struct kfd_ioctl_unmap_memory_from_gpu_args *args = raw;
    args->n_success = args->n_devices;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE): {
    struct kfd_ioctl_create_queue_args *args = raw;
    int i = 0;
    while (i < MAX_QUEUES && queues[i].used) i++;
    if (i == MAX_QUEUES) return ENOMEM;
    args->queue_id = i;
    args->doorbell_offset = (1ull << 45) + i * 8;
    queues[i] = (struct queue){.used = 1};
    memcpy(&queues[i].a, args, sizeof *args);
    return pthread_create(&queues[i].t, 0,
                          args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? run_aql_queue : run_sdma_queue,
                          &queues[i]);
  }
  case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE): {
    struct kfd_ioctl_destroy_queue_args *args = raw;
    struct queue *q = &queues[args->queue_id % MAX_QUEUES];
    if (!q->used) return EINVAL;
    STORE(&q->stop, 1);
    pthread_mutex_unlock(&lock);
    pthread_join(q->t, 0);
    pthread_mutex_lock(&lock);
    q->used = 0;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE): {
    struct kfd_ioctl_update_queue_args *args = raw;
    STORE(&queues[args->queue_id % MAX_QUEUES].paused, !args->queue_percentage);
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
    return 0;
  case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    return 0;
  case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    return 0;
  case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
    return 0;
  case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
    return 0;
  case _IOC_NR(AMDKFD_IOC_ALLOC_QUEUE_GWS): { // makes a queue cooperative
    struct kfd_ioctl_alloc_queue_gws_args *args = raw;
    args->first_gws = 0;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG): {
    struct kfd_ioctl_get_tile_config_args *args = raw;
    args->num_tile_configs = args->num_macro_tile_configs = 0;
    args->gb_addr_config = 0x2a114042;
    return 0;
  }
  case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): {
    struct kfd_ioctl_set_xnack_mode_args *args = raw;
    if (args->xnack_enabled > 0) return EPERM;
    args->xnack_enabled = 0;
    return 0;
  }
  case 0x23: // AVAILABLE_MEMORY
    *(u64 *)raw = 1ull << 31;
    return 0;
  case 0x24: { // EXPORT_DMABUF
    struct {
      u64 handle;
      u32 flags, fd;
    } *args = raw;
    int fd = memfd_create("dmabuf", MFD_CLOEXEC);
    args->fd = fd;
    return lseek(fd, args->handle, SEEK_SET) < 0 ? errno : 0;
  }
  case 0x25: // RUNTIME_ENABLE
    return 0;
  }
  LOG("ioctl UNHANDLED %#x\n", nr);
  return EINVAL;
}

int ioctl(int fd, unsigned long req, ...) {
  va_list a;
  va_start(a, req);
  void *p = va_arg(a, void *);
  va_end(a);
  struct stat s;
  if (memory_fd < 0 || _IOC_TYPE(req) != 'K' || fstat(fd, &s) || s.st_ino != memory_inode)
    return REAL(ioctl)(fd, req, p);
  pthread_mutex_lock(&lock);
  int e = handle_ioctl(_IOC_NR(req), p);
  pthread_mutex_unlock(&lock);
  return e ? (errno = e, -1) : 0;
}

static void lock_driver(void) { pthread_mutex_lock(&lock); }

static void unlock_driver(void) { pthread_mutex_unlock(&lock); }

// A forked child has none of the threads that were waiting.
static void reset_in_child(void) {
  unlock_driver();
}

__attribute__((constructor)) static void start(void) {
  logging = getenv("KFDSHIM_LOG") != NULL;
  pthread_atfork(lock_driver, unlock_driver, reset_in_child);
}
