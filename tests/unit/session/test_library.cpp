// The public API, with statements on CPU threads.
#include <devlog/devlog.cuh>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include <sys/mman.h>

extern "C" {
#include <cmocka.h>
}

namespace {

template <class Accessor, class... Index>
std::string text_from(Accessor accessor, const devlog_record *record, Index... index) {
    std::string text(accessor(record, index..., nullptr, 0), '?');
    accessor(record, index..., text.data(), text.size() + 1);
    return text;
}

// Starts logging into a function of each record, and stops at the end of the scope.
template <class Each>
class logging {
  public:
    explicit logging(Each function, devlog_options options = DEVLOG_OPTIONS_INIT) : each(function) {
        options.callback = [](const devlog_record *const *records, size_t count, void *user) {
            for (size_t i = 0; i < count; ++i)
                static_cast<logging *>(user)->each(records[i]);
        };
        options.user = this;
        assert_int_equal(devlog_start(&options), DEVLOG_OK);
    }
    ~logging() { devlog_stop(); }
    logging(const logging &) = delete;
    logging &operator=(const logging &) = delete;

  private:
    Each each;
};

auto lines_into(std::string &lines) {
    return [&lines](const devlog_record *record) { lines += text_from(devlog_record_message, record) + "\n"; };
}

void the_callback_sees_every_field(void **) {
    std::string seen;
    const int line = __LINE__ + 14;
    {
        const logging scope([&](const devlog_record *record) {
            char cut[6];
            seen = std::to_string(devlog_record_message(record, cut, sizeof cut)) + " " + cut + " " +
                   std::to_string(devlog_record_level(record)) + " " + std::to_string(devlog_record_line(record)) +
                   " " + devlog_record_function(record) + " " + std::to_string(devlog_record_device(record));
            for (size_t i = 0; i <= devlog_record_arg_count(record); ++i) {
                seen += std::string(" ") + devlog_record_arg_name(record, i) + "=";
                seen += text_from(devlog_record_arg_text, record, i) + "/";
                seen += std::to_string(devlog_record_arg_int(record, i));
            }
        });
        const long big = -5000000000;
        DEVLOG_WARN("big %d half %f\n", big, 2.5F);
    }
    const std::string expected = "29 big - 30 " + std::to_string(line) +
                                 " the_callback_sees_every_field -1 big=-5000000000/-5000000000 2.5F=2.5/2 =/0";
    assert_string_equal(seen.c_str(), expected.c_str());
}

void a_statement_that_is_off_evaluates_nothing(void **) {
    std::string lines;
    int evaluated = 0;
    DEVLOG("before the start %d", ++evaluated);
    {
        const logging scope(lines_into(lines));
        DEVLOG_DEBUG("below the level %d", ++evaluated);
        devlog_set_level(DEVLOG_LEVEL_DEBUG);
        DEVLOG_DEBUG("now on %d", ++evaluated);
        devlog_set_level(DEVLOG_LEVEL_OFF);
        DEVLOG_ERROR("off %d", ++evaluated);
        DEVLOG_EXPECT(evaluated == 0, "no level hides this %d", ++evaluated);
        assert_int_equal(devlog_take_failures(nullptr, nullptr), 1);
    }
    DEVLOG("after the stop %d", ++evaluated);
    assert_int_equal(evaluated, 2);
    assert_string_equal(lines.c_str(), "now on 1\nevaluated == 0: expectation failed: no level hides this 2\n");
}

void a_precision_may_be_of_any_integer_type(void **) {
    std::string lines;
    const logging scope(lines_into(lines));
    DEVLOG("%.*s %.*s %.*s", size_t{2}, "abcd", -1L, "efgh", short{3}, "ijkl");
    assert_int_equal(devlog_flush(), DEVLOG_OK);
    assert_string_equal(lines.c_str(), "ab efgh ijk\n");
}

void long_text_is_cut_visibly(void **) {
    std::string lines;
    const std::string text(2000, 'x');
    const logging scope(lines_into(lines));
    DEVLOG("%s", text.c_str() + 2000 - 256);
    DEVLOG("%s", text.c_str());
    devlog_note("%.1024s\n", text.c_str());
    devlog_note("%s", text.c_str());
    assert_int_equal(devlog_flush(), DEVLOG_OK);
    const std::string expected = text.substr(0, 256) + "\n" + text.substr(0, 256) + "...\n" + text.substr(0, 1024) +
                                 "\n" + text.substr(0, 1024) + "...\n";
    assert_string_equal(lines.c_str(), expected.c_str());
}

struct accounts {
    static constexpr long threads = 4;
    static constexpr long each = 50000;
    long shown = 0;
    long lost = 0;
    long wrong = 0;
    long newest[threads] = {};
};

accounts flood(devlog_on_full on_full) {
    accounts sums;
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.ring_bytes = 65536;
    options.on_full = on_full;
    const logging scope(
        [&](const devlog_record *record) {
            if (devlog_record_kind(record) == DEVLOG_KIND_LOSS) {
                sums.lost += static_cast<long>(devlog_record_count(record));
                return;
            }
            const long thread = devlog_record_arg_int(record, 0) % accounts::threads;
            const long count = devlog_record_arg_int(record, 1);
            sums.wrong += count <= sums.newest[thread] || devlog_record_arg_int(record, 2) != count * ~thread;
            sums.newest[thread] = count;
            ++sums.shown;
        },
        options);
    std::vector<std::thread> threads;
    threads.reserve(accounts::threads);
    for (long thread = 0; thread < accounts::threads; ++thread) {
        threads.emplace_back([thread] {
            for (long count = 1; count <= accounts::each; ++count)
                DEVLOG("%d %d %d", thread, count, count * ~thread);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    assert_int_equal(devlog_flush(), DEVLOG_OK);
    assert_int_equal(sums.wrong, 0);
    assert_int_equal(sums.shown + sums.lost, accounts::threads * accounts::each);
    return sums;
}

void waiting_threads_lose_nothing_through_the_smallest_ring(void **) {
    assert_int_equal(flood(DEVLOG_ON_FULL_WAIT).lost, 0);
}

void overwriting_threads_are_accounted_for_at_a_flush(void **) {
    assert_true(flood(DEVLOG_ON_FULL_OVERWRITE).shown > 0);
}

void taken_failures_are_cleared_and_kept_afresh(void **) {
    std::string lines;
    const logging scope([](const devlog_record *) {});
    const devlog_callback take = [](const devlog_record *const *records, size_t count, void *user) {
        std::string &taken = *static_cast<std::string *>(user);
        taken += std::to_string(devlog_record_count(records[0])) + ":";
        for (size_t i = 0; i < count; ++i)
            taken += " " + std::to_string(devlog_record_arg_int(records[i], 0));
        taken += "\n";
    };
    for (const int limit : {90, 100, 98}) {
        for (int i = 0; i < 100; ++i)
            DEVLOG_EXPECT(i < limit, "%d", i);
        assert_int_equal(devlog_take_failures(take, &lines), 100 - limit);
    }
    assert_string_equal(lines.c_str(), "10: 90 91 92 93\n2: 98 99\n");
}

void the_callback_is_refused_calls_that_would_wait_for_it(void **) {
    int status = DEVLOG_OK;
    {
        const logging scope([&](const devlog_record *) {
            devlog_stop();
            status = devlog_flush();
        });
        DEVLOG("one");
    }
    assert_int_equal(status, DEVLOG_ERROR_STATE);
}

void a_callback_that_a_stop_gave_up_on_is_not_called_again(void **) {
    static std::atomic<int> calls{0};
    static std::atomic<bool> blocked{true};
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = [](const devlog_record *const *, size_t, void *) {
        for (++calls; blocked;)
            std::this_thread::yield();
    };
    assert_int_equal(devlog_start(&options), DEVLOG_OK);
    for (int i = 0; i < 1000; ++i)
        DEVLOG("%d", i);
    devlog_stop();
    blocked = false;
    // A start waits for the earlier drain thread to end.
    for (options.callback = nullptr, options.output = DEVLOG_OUTPUT_NONE; devlog_start(&options) != DEVLOG_OK;)
        std::this_thread::yield();
    devlog_stop();
    assert_int_equal(calls, 1);
}

// The statement is held by the fault that its string gives, after it has looked up its site.
void a_statement_under_way_stays_out_of_rings_that_replace_its_own(void **) {
    static std::string lines;
    static char *const page = static_cast<char *>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    static const auto start = [](size_t ring_bytes) {
        devlog_options options = DEVLOG_OPTIONS_INIT;
        options.ring_bytes = ring_bytes;
        options.callback = [](const devlog_record *const *records, size_t count, void *) {
            std::for_each(records, records + count, lines_into(lines));
        };
        devlog_start(&options);
    };
    static std::atomic<bool> held{false}, replaced{false};
    struct sigaction hold {};
    hold.sa_handler = [](int) {
        for (held = true; !replaced;)
            std::this_thread::yield();
    };
    sigaction(SIGSEGV, &hold, nullptr); // cmocka puts its own back after each test.
    start(1 << 20);
    std::thread replacer([] {
        while (!held)
            std::this_thread::yield();
        devlog_stop();
        start(1 << 17);
        DEVLOG("new %s", "rings");
        mprotect(page, 1, PROT_READ);
        replaced = true;
    });
    DEVLOG("old %s", page);
    replacer.join();
    devlog_stop();
    assert_string_equal(lines.c_str(), "new rings\n");
}

void options_of_other_versions_are_taken_as_far_as_they_are_understood(void **) {
    struct {
        devlog_options known = DEVLOG_OPTIONS_INIT;
        long later = 1;
    } newer;
    newer.known.size = sizeof newer;
    newer.known.output = DEVLOG_OUTPUT_NONE;
    assert_int_equal(devlog_start(&newer.known), DEVLOG_ERROR_VERSION);
    newer.later = 0;
    assert_int_equal(devlog_start(&newer.known), DEVLOG_OK);
    devlog_stop();

    newer.known.size = offsetof(devlog_options, ring_bytes);
    newer.known.ring_bytes = 1;
    assert_int_equal(devlog_start(&newer.known), DEVLOG_OK);
    devlog_stop();
    devlog_stop();
}

void the_programs_errno_and_dlerror_are_left_alone(void **) {
    errno = EDOM;
    {
        const logging scope([](const devlog_record *) {});
        assert_int_equal(errno, EDOM);
    }
    assert_int_equal(errno, EDOM);
    assert_null(dlerror());
}

void the_time_between_a_stop_and_a_start_is_no_standstill(void **) {
    std::string lines;
    { const logging first(lines_into(lines)); }
    // The lapse itself is what is tested: it is longer than a flush's patience.
    std::this_thread::sleep_for(std::chrono::milliseconds(DEVLOG_TIMEOUT_MS + 1100));
    const logging second(lines_into(lines));
    DEVLOG("again");
    assert_int_equal(devlog_flush(), DEVLOG_OK);
    assert_string_equal(lines.c_str(), "again\n");
}

void a_module_of_a_newer_layout_is_refused(void **) {
    const auto add = reinterpret_cast<devlog_add_module_function>(dlsym(RTLD_DEFAULT, DEVLOG_ADD_MODULE_NAME));
    const devlog_module module{DEVLOG_LAYOUT + 1, nullptr};
    assert_null(add(&module));
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_errno_and_dlerror_are_left_alone), // Only the first start loads the driver.
        cmocka_unit_test(the_callback_sees_every_field),
        cmocka_unit_test(a_statement_that_is_off_evaluates_nothing),
        cmocka_unit_test(a_precision_may_be_of_any_integer_type),
        cmocka_unit_test(long_text_is_cut_visibly),
        cmocka_unit_test(waiting_threads_lose_nothing_through_the_smallest_ring),
        cmocka_unit_test(overwriting_threads_are_accounted_for_at_a_flush),
        cmocka_unit_test(taken_failures_are_cleared_and_kept_afresh),
        cmocka_unit_test(the_callback_is_refused_calls_that_would_wait_for_it),
        cmocka_unit_test(a_statement_under_way_stays_out_of_rings_that_replace_its_own),
        cmocka_unit_test(options_of_other_versions_are_taken_as_far_as_they_are_understood),
        cmocka_unit_test(the_time_between_a_stop_and_a_start_is_no_standstill),
        cmocka_unit_test(a_module_of_a_newer_layout_is_refused),
        cmocka_unit_test(a_callback_that_a_stop_gave_up_on_is_not_called_again),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
