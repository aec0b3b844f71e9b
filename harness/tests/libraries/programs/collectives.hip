// collectives one-process|process-each GPUS: RCCL's all-reduce, all-gather and broadcast, checked on every rank.
// Prints "rank N: 3 of 3 right" for each, and exits with 0 if all are right.
#include <rccl/rccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <memory>

#include "check_hip.h"

#define RCCL(...)                                                                              \
    do {                                                                                       \
        ncclResult_t result = __VA_ARGS__;                                                     \
        if (result != ncclSuccess)                                                             \
            throw std::runtime_error(#__VA_ARGS__ ": " + std::string(ncclGetErrorString(result))); \
    } while (0)

// RCCL picks its protocol and its number of channels by the size. None of these is a multiple of its slices.
static const size_t COUNTS[] = {1, 1001, 70001};

static int ranks;

struct Rank {
    int number;
    ncclComm_t communicator;
    hipStream_t stream;
    int right = 0;
};

// Whole numbers, so that a sum is exact in any order.
static std::vector<float> input(int rank, size_t count) {
    std::vector<uint32_t> values = random_integers<uint32_t>(count, 1000 * count + rank, 1 << 20);
    return {values.begin(), values.end()};
}

static std::vector<float> sum(size_t count) {
    std::vector<float> total(count);
    for (int rank = 0; rank < ranks; rank++) {
        std::vector<float> part = input(rank, count);
        for (size_t i = 0; i < count; i++) total[i] += part[i];
    }
    return total;
}

static std::vector<float> concatenation(size_t count) {
    std::vector<float> all;
    for (int rank = 0; rank < ranks; rank++)
        for (float value : input(rank, count)) all.push_back(value);
    return all;
}

struct Collective {
    const char *name;
    std::function<ncclResult_t(const float *, float *, size_t, const Rank &)> start;
    std::function<std::vector<float>(size_t)> expected;
};

static const Collective COLLECTIVES[] = {
    {"all-reduce",
     [](auto from, auto to, size_t count, const Rank &rank) {
         return ncclAllReduce(from, to, count, ncclFloat, ncclSum, rank.communicator, rank.stream);
     },
     sum},
    {"all-gather",
     [](auto from, auto to, size_t count, const Rank &rank) {
         return ncclAllGather(from, to, count, ncclFloat, rank.communicator, rank.stream);
     },
     concatenation},
    {"broadcast",
     [](auto from, auto to, size_t count, const Rank &rank) {
         return ncclBroadcast(from, to, count, ncclFloat, ranks - 1, rank.communicator, rank.stream);
     },
     [](size_t count) { return input(ranks - 1, count); }},
};

// Runs a collective on this process's ranks, and clears the flag of each whose result is wrong.
static void check(const Collective &collective, size_t count, std::vector<Rank> &own, std::vector<bool> &is_right) {
    std::vector<float> expected = collective.expected(count);
    std::vector<std::unique_ptr<DeviceArray<float>>> from, to;
    for (Rank &rank : own) {
        HIP(hipSetDevice(rank.number));
        from.push_back(std::make_unique<DeviceArray<float>>(input(rank.number, count)));
        to.push_back(std::make_unique<DeviceArray<float>>(expected.size()));
    }
    RCCL(ncclGroupStart());
    for (size_t i = 0; i < own.size(); i++) RCCL(collective.start(*from[i], *to[i], count, own[i]));
    RCCL(ncclGroupEnd());
    for (Rank &rank : own) HIP(hipStreamSynchronize(rank.stream));
    for (size_t i = 0; i < own.size(); i++) {
        first_failure[0] = 0;
        expect_equal(collective.name, to[i]->read(), expected);
        if (!first_failure[0]) continue;
        printf("rank %d: WRONG with %zu elements: %s\n", own[i].number, count, first_failure);
        is_right[i] = false;
    }
}

static bool check_all(std::vector<Rank> own) {
    for (Rank &rank : own) {
        HIP(hipSetDevice(rank.number));
        HIP(hipStreamCreate(&rank.stream));
    }
    for (const Collective &collective : COLLECTIVES) {
        std::vector<bool> is_right(own.size(), true);
        for (size_t count : COUNTS) check(collective, count, own, is_right);
        for (size_t i = 0; i < own.size(); i++) own[i].right += is_right[i];
    }
    bool all_are_right = true;
    for (Rank &rank : own) {
        RCCL(ncclCommDestroy(rank.communicator));
        HIP(hipStreamDestroy(rank.stream));
        printf("rank %d: %d of %zu right\n", rank.number, rank.right, std::size(COLLECTIVES));
        all_are_right &= rank.right == std::size(COLLECTIVES);
    }
    return all_are_right;
}

static bool in_one_process() {
    std::vector<ncclComm_t> communicators(ranks);
    RCCL(ncclCommInitAll(communicators.data(), ranks, nullptr));
    std::vector<Rank> own;
    for (int rank = 0; rank < ranks; rank++) own.push_back({rank, communicators[rank]});
    return check_all(own);
}

// Rank 0 writes the communicator's id to a pipe, once for each other rank. Such small writes are not divided.
static bool as_rank(int number, const int (&pipe_ends)[2]) {
    ncclUniqueId id;
    if (number == 0) {
        RCCL(ncclGetUniqueId(&id));
        for (int other = 1; other < ranks; other++)
            if (write(pipe_ends[1], &id, sizeof id) != sizeof id) return false;
    }
    close(pipe_ends[1]);
    if (number != 0 && read(pipe_ends[0], &id, sizeof id) != sizeof id) return false;
    Rank rank{number};
    HIP(hipSetDevice(number));
    RCCL(ncclCommInitRank(&rank.communicator, ranks, id, number));
    return check_all({rank});
}

// If a rank fails, the others would wait for it for ever.
static bool wait_for(std::vector<pid_t> children) {
    while (!children.empty()) {
        int status = 0;
        children.erase(std::find(children.begin(), children.end(), wait(&status)));
        if (status == 0) continue;
        for (pid_t child : children) kill(child, SIGKILL);
        return false;
    }
    return true;
}

static bool in_a_process_each() {
    int pipe_ends[2];
    if (pipe(pipe_ends)) return false;
    std::vector<pid_t> children;
    for (int rank = 0; rank < ranks; rank++) {
        pid_t child = fork();
        if (child < 0) throw std::runtime_error("cannot fork");
        if (child == 0) return as_rank(rank, pipe_ends);
        children.push_back(child);
    }
    close(pipe_ends[1]);
    return wait_for(children);
}

int main(int argc, char **argv) {
    std::string mode = argc == 3 ? argv[1] : "";
    if ((mode != "one-process" && mode != "process-each") || (ranks = atoi(argv[2])) < 1) {
        fprintf(stderr, "usage: %s one-process|process-each GPUS\n", argv[0]);
        return 2;
    }
    try {
        return (mode == "one-process" ? in_one_process() : in_a_process_each()) ? 0 : 1;
    } catch (const std::exception &error) {
        printf("WRONG %s\n", error.what());
        return 1;
    }
}
