// Host code with more statements than the fixed table holds. It is plain C++, and is run under `devlog run`.
#include "../../unit/ring/numbered_statement.cuh"

int main() {
    for (unsigned line = 0; line < 20000; ++line)
        log_numbered(line);
    for (int i = 0; i < 9; ++i)
        DEVLOG_EXPECT(i < 2, "i=%d", i);
}
