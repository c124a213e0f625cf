// Does to its own process what daemons, launchers and plugins do. Its arguments are steps, such as `start notes=3
// stop`.
#include <devlog/devlog.cuh>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using text = const std::string &;

char **next_word;
int next_note = 0;

void run_steps();

void require(bool condition) {
    if (!condition)
        _exit(97);
}

void say(text line) {
    require(write(STDOUT_FILENO, (line + "\n").c_str(), line.size() + 1) > 0);
}

void notes(text count) {
    for (int left = std::stoi(count); left > 0; --left)
        devlog_note("note %d", next_note++);
}

void pause_here(text) {
    say("paused");
    char word;
    require(read(STDIN_FILENO, &word, 1) == 1);
}

// ---- Descriptors ----

// Closes every descriptor from `first` on, and fills the numbers up to 1,000 with empty files of its own.
void sweep(text first) {
    for (int fd = std::stoi(first); fd < 1024; ++fd)
        close(fd);
    for (int fd = std::stoi(first); fd < 1000; ++fd)
        require(open(("data" + std::to_string(fd)).c_str(), O_RDWR | O_CREAT, 0600) >= 0);
}

// Prints how many of those are closed in a forked child.
void count_closed(text) {
    if (fork() == 0) {
        int closed = 0;
        for (int fd = 3; fd < 1000; ++fd)
            closed += fcntl(fd, F_GETFD) < 0;
        say("closed " + std::to_string(closed));
        _exit(0);
    }
    wait(nullptr);
}

void limit_files(text bytes) {
    const rlimit limit{std::stoul(bytes), std::stoul(bytes)};
    require(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

// ---- Children and exec ----

// The words up to the next "end", behind this program's name.
std::vector<char *> take_command() {
    static char self[] = "/proc/self/exe";
    std::vector<char *> words{self};
    while (*next_word != nullptr) {
        char *word = *next_word++;
        if (std::strcmp(word, "end") == 0)
            break;
        words.push_back(word);
    }
    words.push_back(nullptr);
    return words;
}

// Runs the steps up to "end" in a child, and waits for it.
void child(text how) {
    std::vector<char *> words = take_command();
    if (how == "vfork") {
        // NOLINTBEGIN(bugprone-unsafe-functions,cert-msc*,clang-analyzer-*fork): it is what is tested
        if (vfork() == 0)
            _exit(execv(words[0], words.data()));
        // NOLINTEND(bugprone-unsafe-functions,cert-msc*,clang-analyzer-*fork)
    } else if (fork() == 0) {
        if (how == "exec")
            execv(words[0], words.data());
        next_word = words.data() + 1;
        run_steps();
        std::exit(0);
    }
    wait(nullptr);
}

// Starts a process that keeps this one's mappings and none of its files, as a child does that inherits /dev/nvidia-uvm.
void keep_mappings(text) {
    alignas(16) static char stack[1 << 16];
    static std::atomic<bool> closed{false};
    const auto wait_for_stdin = [](void *) {
        for (int fd = 1; fd < 1024; ++fd)
            syscall(SYS_close, fd);
        closed = true;
        return static_cast<int>(syscall(SYS_read, 0, stack, 1));
    };
    require(clone(wait_for_stdin, std::end(stack), CLONE_VM | SIGCHLD, nullptr) > 0);
    while (!closed)
        std::this_thread::yield();
}

// Becomes a shell that prints its argument and a variable. The variants that take an environment set that variable.
void become_shell(text how) {
    char name[] = "sh", flag[] = "-c", script[] = "echo $0 $GIVEN", word[] = "word", given[] = "GIVEN=given";
    char *words[] = {name, flag, script, word, nullptr}, *environment[] = {given, nullptr};
    if (how == "execl")
        execl("/bin/sh", name, flag, script, word, nullptr);
    if (how == "execlp")
        execlp(name, name, flag, script, word, nullptr);
    if (how == "execle")
        execle("/bin/sh", name, flag, script, word, nullptr, environment);
    if (how == "execv")
        execv("/bin/sh", words);
    if (how == "execvp")
        execvp(name, words);
    if (how == "execve")
        execve("/bin/sh", words, environment);
    if (how == "execvpe")
        execvpe(name, words, environment);
    if (how == "fexecve")
        fexecve(open("/bin/sh", O_RDONLY), words, environment);
    require(how == "missing" && execv("/absent", words) == -1 && errno == ENOENT);
}

// ---- Exit ----

// Ends the main thread. Another takes the remaining steps.
void leave_main(text) {
    require(std::atexit([] { say("exit handler"); }) == 0);
    std::thread([main = pthread_self()] {
        pthread_join(main, nullptr);
        run_steps();
    }).detach();
    pthread_exit(nullptr);
}

std::atomic<bool> destroyed{false};
std::atomic<long> called_back{0};

// A static object, which logs as it is destroyed and then waits for as long as a delivery takes.
struct logger {
    bool flushes;
    ~logger() {
        destroyed = !flushes;
        notes("1");
        if (flushes)
            devlog_flush();
        else
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        say("callback got " + std::to_string(called_back));
    }
};

void make_static(text how) {
    static const logger object{how == "flushes"};
}

void start_with_callback(text) {
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = [](const devlog_record *const *, size_t count, void *) {
        require(!destroyed);
        called_back += static_cast<long>(count);
    };
    devlog_start(&options);
}

// ---- A ring that is never empty ----

void start_with_slow_callback(text) {
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = [](const devlog_record *const *, size_t, void *) { usleep(2000); };
    devlog_start(&options);
}

void flood(text) {
    std::thread([] {
        for (;;)
            devlog_note("flood");
    }).detach();
}

// ---- Libraries ----

void load_and_unload(text path) {
    void *library = dlopen(path.c_str(), RTLD_NOW);
    require(library != nullptr && dlclose(library) == 0);
}

void say_if_loaded(text path) {
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
    say(library != nullptr ? "loaded" : "unloaded");
    require(library == nullptr || dlclose(library) == 0);
}

// ---- Restarts ----

std::string memory_kib() {
    std::ifstream pages("/proc/self/statm");
    long mapped = 0, resident = 0;
    pages >> mapped >> resident;
    return std::to_string(mapped * getpagesize() / 1024) + " " + std::to_string(resident * getpagesize() / 1024);
}

// Prints the address space and the resident memory before and after 200 restarts.
void restarts(text how) {
    for (int round = -4; round < 200; ++round) {
        if (round == 0)
            say(memory_kib());
        devlog_options options = DEVLOG_OPTIONS_INIT;
        options.ring_bytes = how == "resized" && round % 2 != 0 ? 128 << 10 : 256 << 10;
        require(devlog_start(&options) == DEVLOG_OK);
        notes("100");
        devlog_stop();
    }
    say(memory_kib());
}

const struct {
    const char *name;
    void (*take)(text value);
} steps[] = {
    {"start", [](text) { devlog_start(nullptr); }},
    {"flush", [](text) { devlog_flush(); }},
    {"stop", [](text) { devlog_stop(); }},
    {"notes", notes},
    {"from", [](text number) { next_note = std::stoi(number); }},
    {"pause", pause_here},
    {"sweep", sweep},
    {"count_closed", count_closed},
    {"chdir", [](text path) { require(chdir(path.c_str()) == 0); }},
    {"close", [](text fd) { close(std::stoi(fd)); }},
    {"open", [](text path) { require(open(path.c_str(), O_WRONLY | O_CREAT, 0600) >= 0); }},
    {"open_cloexec", [](text path) { require(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600) >= 0); }},
    {"redirect", [](text path) { require(std::freopen(path.c_str(), "w", stderr) != nullptr); }},
    {"limit_files", limit_files},
    {"warn", [](text) { devlog_bind_module(nullptr); }},
    {"child", child},
    {"keep_mappings", keep_mappings},
    {"shell", become_shell},
    {"exec", [](text) { execv("/proc/self/exe", take_command().data()); }},
    {"kill", [](text) { std::raise(SIGKILL); }},
    {"exit", [](text status) { std::exit(std::stoi(status)); }},
    {"exit_on_thread", [](text) { std::thread([] { std::exit(0); }).join(); }},
    {"_exit", [](text status) { _exit(std::stoi(status)); }},
    {"quick_exit", [](text status) { std::quick_exit(std::stoi(status)); }},
    {"leave_main", leave_main},
    {"static", make_static},
    {"start_with_callback", start_with_callback},
    {"start_with_slow_callback", start_with_slow_callback},
    {"flood", flood},
    {"load_and_unload", load_and_unload},
    {"say_if_loaded", say_if_loaded},
    {"restarts", restarts},
};

void run_steps() {
    while (*next_word != nullptr) {
        const std::string word = *next_word++;
        const std::string name = word.substr(0, word.find('='));
        const auto *step =
            std::find_if(std::begin(steps), std::end(steps), [&](auto &each) { return name == each.name; });
        require(step != std::end(steps));
        step->take(word.substr(std::min(name.size() + 1, word.size())));
    }
}

} // namespace

int main(int, char **words) {
    next_word = words + 1;
    run_steps();
}
