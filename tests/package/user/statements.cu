// A shared library with a statement, and no call of the host API.
#include <devlog/devlog.cuh>

void greet() {
    DEVLOG("hello from a shared library");
}
