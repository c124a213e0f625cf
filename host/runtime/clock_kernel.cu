// Shows the GPU's clock to the host, until told to stop, or for two milliseconds at most.

extern "C" __global__ void devlog_show_clock(volatile unsigned long long *shown,
                                             const volatile unsigned long long *stop) {
    unsigned long long first = 0;
    unsigned long long now = 0;
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        first = first != 0 ? first : now;
        *shown = now;
    } while (*stop == 0 && now - first < 2000000);
}
