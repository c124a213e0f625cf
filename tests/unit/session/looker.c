/* Looks up a name that only interposer.c knows, and says which library has the driver's cuLaunchKernel. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    const char *invented = dlsym(RTLD_DEFAULT, "invented");
    Dl_info launch;
    if (driver == NULL || dladdr(dlsym(driver, "cuLaunchKernel"), &launch) == 0)
        return 1;
    printf("%s %s\n", invented != NULL ? invented : "plain", strrchr(launch.dli_fname, '/') + 1);
    return 0;
}
