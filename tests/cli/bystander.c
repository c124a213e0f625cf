/* Somebody else's preloaded library. It changes one answer, to show that it is still in effect. */
#include <unistd.h>

long gethostid(void) {
    return 0x5eed;
}
