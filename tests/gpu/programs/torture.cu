// Floods of self-checking records, and a callback that audits them and prints its accounts as JSON.
#include "support.cuh"

#include <devlog/devlog.cuh>

#include <thread>
#include <vector>

// Each record starts with a number that no other has, and that number's seal.
__host__ __device__ unsigned seal_of(unsigned id) {
    const unsigned product = id * 2654435761U;
    return product ^ product >> 15;
}

__host__ __device__ const char *text_of(unsigned seal) {
    return &"abcdefghijklmnopqrstuvwxyz"[seal % 27];
}

__host__ __device__ void log_plain(unsigned id) {
    const unsigned seal = seal_of(id);
    DEVLOG("%u %u", id, seal);
}

constexpr dim3 mixed_grid(4, 5, 5);
constexpr dim3 mixed_block(10, 5, 2); // Three warps and four lanes.
constexpr unsigned mixed_threads = 10000;

__host__ __device__ unsigned flatten(dim3 index, dim3 size) {
    return (index.z * size.y + index.y) * size.x + index.x;
}

__global__ void mixed(unsigned first_round, unsigned rounds) {
    const unsigned thread = flatten(blockIdx, gridDim) * 100 + flatten(threadIdx, blockDim);
    for (unsigned round = first_round; round < first_round + rounds; ++round) {
        const unsigned id = round * mixed_threads + thread;
        const unsigned seal = seal_of(id);
        if (seal % 3 == 0)
            log_plain(id);
        else if (seal % 3 == 1)
            DEVLOG_WARN("%u %u %d %.1f", id, seal, -4096LL * seal, id + 0.5);
        else // A whole warp's strings might not fit one entry, so its lanes take turns.
            DEVLOG("%u %u %s%s", id, seal, text_of(seal), "");
    }
}

constexpr unsigned batch_records = 250000;

// Its last block has a partial warp, and idle ones.
__global__ void batch(const unsigned *first) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned offset = thread; thread < batch_records / 10 && offset < batch_records; offset += batch_records / 10)
        log_plain(*first + offset);
}

__global__ void next_batch(unsigned *first) {
    *first += batch_records;
}

struct audit {
    std::vector<bool> seen;
    bool (*is_right)(audit &, const devlog_record *, unsigned id) = nullptr; // What to check beyond the seal.
    std::vector<long> newest = std::vector<long>(mixed_threads, -1);
    size_t shown = 0, lost = 0, wrong = 0, repeated = 0;

    void add(const devlog_record *record) {
        if (devlog_record_kind(record) == DEVLOG_KIND_LOSS) {
            lost += devlog_record_count(record);
            return;
        }
        ++shown;
        const auto id = static_cast<unsigned>(devlog_record_arg_int(record, 0));
        if (id >= seen.size() || devlog_record_arg_int(record, 1) != seal_of(id) ||
            (is_right != nullptr && !is_right(*this, record, id))) {
            char json[1024];
            devlog_record_json(record, json, sizeof json);
            if (++wrong <= 3)
                std::printf("wrong: %s\n", json);
            return;
        }
        repeated += seen[id];
        seen[id] = true;
    }

    void start(size_t logged) {
        seen.resize(logged);
        devlog_options options = DEVLOG_OPTIONS_INIT;
        options.user = this;
        options.callback = [](const devlog_record *const *records, size_t count, void *user) {
            for (size_t i = 0; i < count; ++i)
                static_cast<audit *>(user)->add(records[i]);
        };
        CHECK(devlog_start(&options));
    }

    void stop() const {
        finish();
        std::puts("kernels finished");
        CHECK(devlog_flush());
        devlog_stop();
        std::printf("{\"logged\":%zu,\"shown\":%zu,\"lost\":%zu,\"wrong\":%zu,\"repeated\":%zu}\n", seen.size(), shown,
                    lost, wrong, repeated);
    }
};

static audit accounts;

static unsigned flat_index(uint32_t (*axis)(const devlog_record *, int), const devlog_record *record, dim3 size) {
    return flatten(dim3(axis(record, 0), axis(record, 1), axis(record, 2)), size);
}

// Checks who wrote it, that it follows that thread's earlier records, and its other arguments.
static bool mixed_is_right(audit &state, const devlog_record *record, unsigned id) {
    const unsigned thread = flat_index(devlog_record_block, record, mixed_grid) * 100 +
                            flat_index(devlog_record_thread, record, mixed_block);
    if (thread != id % mixed_threads || state.newest[thread] >= id)
        return false;
    state.newest[thread] = id;

    const unsigned seal = seal_of(id);
    if (seal % 3 == 0)
        return devlog_record_arg_count(record) == 2;
    if (seal % 3 == 1)
        return devlog_record_arg_int(record, 2) == -4096LL * seal && devlog_record_arg_double(record, 3) == id + 0.5;
    char text[32];
    devlog_record_arg_text(record, 2, text, sizeof text);
    return std::strcmp(text, text_of(seal)) == 0;
}

static void mixed_rounds() {
    accounts.is_right = mixed_is_right;
    accounts.start(size_t{argument} * mixed_threads);
    mixed<<<mixed_grid, mixed_block>>>(0, argument);
    accounts.stop();
}

// Each launch logs a million records, and the test kills the process somewhere among them.
static void until_killed() {
    CHECK(devlog_start(nullptr));
    for (unsigned launch = 0; launch < 4000; ++launch) {
        mixed<<<mixed_grid, mixed_block>>>(launch * 100, 100);
        if (launch == 0) {
            finish();
            std::puts("flooding");
        }
    }
    wait_for_release();
}

// Eight host threads each feed a stream, half of them through a graph, and log a batch themselves.
static void many_streams() {
    constexpr unsigned feeders = 8;
    const unsigned batches = argument / feeders / batch_records;
    accounts.start(argument);

    struct feed {
        cudaStream_t stream;
        unsigned *first;
        cudaGraphExec_t graph;

        void launch() const {
            batch<<<batch_records / 10 / 256 + 1, 256, 0, stream>>>(first);
            next_batch<<<1, 1, 0, stream>>>(first);
        }
    } feeds[feeders] = {};
    for (unsigned i = 0; i < feeders; ++i) {
        const unsigned first = (i * batches + 1) * batch_records;
        feeds[i].stream = new_stream();
        CHECK(cudaMalloc(&feeds[i].first, sizeof first));
        CHECK(cudaMemcpy(feeds[i].first, &first, sizeof first, cudaMemcpyHostToDevice));
        if (i % 2 == 1)
            feeds[i].graph = capture(feeds[i].stream, [&] { feeds[i].launch(); });
    }

    std::vector<std::thread> threads;
    for (unsigned i = 0; i < feeders; ++i) {
        threads.emplace_back([&own = feeds[i], first = i * batches * batch_records, batches] {
            for (unsigned launch = 1; launch < batches; ++launch) {
                if (own.graph != nullptr)
                    CHECK(cudaGraphLaunch(own.graph, own.stream));
                else
                    own.launch();
            }
            CHECK(cudaGetLastError());
            for (unsigned offset = 0; offset < batch_records; ++offset)
                log_plain(first + offset);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    accounts.stop();
}

// Stands still between a record's ticket and its stores, as a context does while other processes have the GPU.
__global__ void held_up(unsigned seconds) {
    using namespace devlog::detail;
    log_plain(0);
    const channel_ref log{port::control(), DEVLOG_CHANNEL_LOG};
    const u64 ticket = take_ticket(log, 1, devlog_entry_units(1, 8), 0);
    log_plain(2);
    pause_us(seconds * 1000000);
    seat first_site(1, false);
    first_site.give_ticket();
    write_groups(log, 1, first_site, payload<2, 0>{{1, seal_of(1)}, {}, {}}, ticket);
}

static void slow_writer() {
    accounts.start(3);
    held_up<<<1, 1>>>(argument);
    accounts.stop();
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"mixed", mixed_rounds},
                     {"until_killed", until_killed},
                     {"many_streams", many_streams},
                     {"slow_writer", slow_writer}});
}
